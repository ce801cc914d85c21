package backoffice

import "os/exec"

// killGroupOnCancel keeps the default, which kills the shell alone: Windows has no signal for a group.
func killGroupOnCancel(*exec.Cmd) {}
