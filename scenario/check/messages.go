package check

import (
	"slices"
	"strings"
	"sync"

	"flashjudge/history"
)

// wrongMessages collects the refusals that had the right code and the wrong message. They do not
// end the check that got them, and are recorded together as one failed check.
type wrongMessages struct {
	mu       sync.Mutex
	codes    []string
	recorded int // how many of the codes
	// first is the earliest refusal that has not been recorded.
	first history.Check
}

func (r *Runner) addWrongMessage(refused history.Check) {
	m := &r.messages
	m.mu.Lock()
	defer m.mu.Unlock()
	code := r.env.API.Refusal(refused.Op.Reason).Code
	if slices.Contains(m.codes, code) {
		return
	}
	if len(m.codes) == m.recorded {
		m.first = refused
	}
	m.codes = append(m.codes, code)
}

// RecordWrongMessages records one failed check for the wrong messages since the last call, if any.
func (r *Runner) RecordWrongMessages() {
	m := &r.messages
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.codes) == m.recorded {
		return
	}
	check := m.first
	check.Name = "message of " + strings.Join(m.codes[m.recorded:], ", ")
	check.Status = history.CheckFailed
	check.MessageOnly = true
	check.Phase = check.Op.Phase
	check.Expected = r.describeRefusal(check.Op.Reason)
	m.recorded = len(m.codes)
	r.env.Recorder.AddCheck(check)
}
