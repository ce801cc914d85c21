package launcher

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"flashjudge/internal/redact"
)

const (
	tailLines = 15
	tailBytes = 8 << 10
)

// ProcessError says how a process failed to start, or how it crashed.
type ProcessError struct {
	Name      string   // such as "node 2"
	Reason    string   // such as "died (exit status 2)"
	Log       string   // the path of its log
	LastLines []string // the end of its log, without control characters or the database's password

	isNode bool
}

func (f *ProcessError) Error() string {
	if len(f.LastLines) == 0 {
		return fmt.Sprintf("%s %s; it printed nothing", f.Name, f.Reason)
	}
	// The users' secrets are not known here, so this hides whatever looks like one.
	lines := redact.HideAll([]redact.Text{{Value: strings.Join(f.LastLines, "\n    ")}}, redact.Known{})[0]
	return fmt.Sprintf("%s %s; the last lines of %s:\n    %s", f.Name, f.Reason, f.Log, lines)
}

// appError is a failure to start that lies with the app, and not with the machine.
type appError struct {
	error
	reason string
}

func (e appError) Unwrap() error { return e.error }

// AppFailure says in a few fixed words how the app caused err. They quote nothing of the app's, so they
// may be published. It returns "" if the cause lies elsewhere, as with a store that does not start.
func AppFailure(err error) string {
	if app, ok := errors.AsType[appError](err); ok {
		return app.reason
	}
	if crash, ok := errors.AsType[*ProcessError](err); ok && crash.isNode {
		return "it exited just after it began to listen"
	}
	return ""
}

func (p *process) newError(what string) *ProcessError {
	return &ProcessError{Name: p.name, Reason: what, Log: p.log, LastLines: lastLines(p.withoutPassword(p.logTail())),
		isNode: strings.HasPrefix(p.name, "node ")}
}

// withoutPassword hides the database's password, which a script may print with its variables.
func (p *process) withoutPassword(text string) string {
	for _, variable := range p.env {
		if password, ok := strings.CutPrefix(variable, "DB_PASS="); ok && password != "" {
			text = redact.Hide(text, password)
		}
	}
	return text
}

// logTail returns the end of what the process has printed, or why that cannot be read.
func (p *process) logTail() string {
	log, err := os.Open(p.log)
	if err != nil {
		return err.Error()
	}
	defer log.Close()
	size, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err.Error()
	}
	tail, err := io.ReadAll(io.NewSectionReader(log, max(p.logStart, size-tailBytes), tailBytes))
	if err != nil {
		return err.Error()
	}
	return string(tail)
}

// lastLines returns the last lines of text that are not blank, made safe for a terminal.
func lastLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimRight(strings.Map(printable, line), " ")
		if line != "" {
			lines = append(lines, line)
		}
	}
	return lines[max(0, len(lines)-tailLines):]
}

func printable(r rune) rune {
	if unicode.IsPrint(r) {
		return r
	}
	return ' '
}
