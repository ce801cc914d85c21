package launcher

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

func TestProgramsAreNotHeldToTheShellsFileLimit(t *testing.T) {
	var log strings.Builder
	keeper := exec.Command("bash", "-c", `ulimit -Sn 100; exec -a `+keeperName+` "$0" "" sh -c "ulimit -Sn"`, os.Args[0])
	keeper.Stderr = &log
	if _, err := keeper.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	err := keeper.Run()
	if limit, _ := strconv.Atoi(strings.TrimSpace(log.String())); err != nil || limit <= 100 {
		t.Errorf("the program printed %q, %v", &log, err)
	}
}
