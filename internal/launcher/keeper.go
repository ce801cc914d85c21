package launcher

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync/atomic"
	"syscall"
)

// Each program runs under a keeper: this same executable, started under another name. A killed
// judge cannot clean up, but its end of the keeper's standard input closes, and the keeper does.
// The keeper prints how the program ended on its standard output.
const (
	keeperName = "judge-keeper"
	stopByte   = 's' // from a living judge: end the program, but leave its files
)

// Being in init makes any executable that links the package its own keeper, tests included.
func init() {
	if len(os.Args) > 2 && os.Args[0] == keeperName {
		fmt.Println(keep(os.Args[1], os.Args[2:]))
		syscall.Exit(0) // os.Exit would pause for a second under the race detector
	}
}

// keep runs argv until it ends or the judge says so, ends all that it started, and returns how it
// ended. If the judge is gone, it also removes the folder temp.
func keep(temp string, argv []string) string {
	if err := errors.Join(adoptOrphans(), passOnFileLimit()); err != nil {
		return err.Error()
	}
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	cmd.SysProcAttr = ownGroup()
	if err := cmd.Start(); err != nil {
		return err.Error()
	}

	var abandoned atomic.Bool
	go func() {
		n, _ := os.Stdin.Read(make([]byte, 1))
		abandoned.Store(n == 0)
		killTree(cmd.Process)
	}()
	go func() {
		<-terminated
		abandoned.Store(true)
		killTree(cmd.Process)
	}()
	status := waitAndSweep(cmd.Process)
	if abandoned.Load() && temp != "" {
		_ = removeTemp(temp) // nobody is left to tell
	}
	return status
}
