package backoffice

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"flashjudge/api/apifile"
)

// Run runs a command with sh. If it passes a limit, it is killed with all that it has started.
func (b backend) Run(ctx context.Context, command apifile.Command) ([]byte, error) {
	const maxErrorOutput = 16 << 10
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, b.Timeout, fmt.Errorf("the command did not end within the limit of %v", b.Timeout))
	defer cancel()

	output := &limitedBuffer{limit: command.MaxOutput, onFull: func() {
		stop(fmt.Errorf("the command printed more than the limit of %d MiB", command.MaxOutput>>20))
	}}
	errorOutput := &limitedBuffer{limit: maxErrorOutput, onFull: func() {}}
	cmd := exec.CommandContext(ctx, "sh", "-c", command.Script)
	cmd.Dir = command.Dir
	cmd.Env = append(cmd.Environ(), command.Env...)
	cmd.Stdout, cmd.Stderr = output, errorOutput
	cmd.WaitDelay = time.Second // a process left in the background may keep the output open
	killGroupOnCancel(cmd)

	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return output.data, nil
	case len(bytes.TrimSpace(errorOutput.data)) == 0:
		return nil, fmt.Errorf("the command failed (%w)", err)
	default:
		return nil, fmt.Errorf("the command failed (%w): %s", err, bytes.TrimSpace(errorOutput.data))
	}
}

// limitedBuffer keeps the start of what is written to it.
type limitedBuffer struct {
	data   []byte
	limit  int
	onFull func()
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	room := b.limit - len(b.data)
	b.data = append(b.data, p[:min(len(p), room)]...)
	if len(p) > room {
		b.onFull()
	}
	return len(p), nil
}
