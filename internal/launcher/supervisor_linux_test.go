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
	// Found through PATH, the link runs under the supervisor's name.
	bin := t.TempDir()
	if err := os.Symlink(self, filepath.Join(bin, supervisorName)); err != nil {
		t.Fatal(err)
	}
	supervisor := exec.Command("sh", "-c", `ulimit -Sn 100; PATH=$0:$PATH; exec `+supervisorName+` "" sh -c "ulimit -Sn"`, bin)
	supervisor.Stderr = &log
	if _, err := supervisor.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	err = supervisor.Run()
	if limit, _ := strconv.Atoi(strings.TrimSpace(log.String())); err != nil || limit <= 100 {
		t.Errorf("the program printed %q, %v", &log, err)
	}
}
