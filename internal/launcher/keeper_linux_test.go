package launcher

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestProgramsAreNotHeldToTheShellsFileLimit(t *testing.T) {
	var log strings.Builder
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	// Found through PATH, the link runs under the keeper's name.
	bin := t.TempDir()
	if err := os.Symlink(self, filepath.Join(bin, keeperName)); err != nil {
		t.Fatal(err)
	}
	keeper := exec.Command("sh", "-c", `ulimit -Sn 100; PATH=$0:$PATH; exec `+keeperName+` "" sh -c "ulimit -Sn"`, bin)
	keeper.Stderr = &log
	if _, err := keeper.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	err = keeper.Run()
	if limit, _ := strconv.Atoi(strings.TrimSpace(log.String())); err != nil || limit <= 100 {
		t.Errorf("the program printed %q, %v", &log, err)
	}
}
