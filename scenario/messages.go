package scenario

import (
	"slices"
	"strings"
	"sync"

	"flashjudge/history"
)

// wrongMessages collects the refusals that had the right code and the wrong message. They do not
// end the check that met them, and are recorded together as one failed check.
type wrongMessages struct {
	mu       sync.Mutex
	codes    []string
	recorded int // how many of the codes
	// first is the earliest refusal that has not been recorded.
	first history.Check
}

func (m *wrongMessages) add(refused history.Check) {
	m.mu.Lock()
	defer m.mu.Unlock()
	code := refused.Op.Refusal.Code()
	if slices.Contains(m.codes, code) {
		return
	}
	if len(m.codes) == m.recorded {
		m.first = refused
	}
	m.codes = append(m.codes, code)
}

// recordWrongMessages adds a failed check for those collected since the last call, if any were.
func (r *Run) recordWrongMessages() {
	m := &r.messages
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.codes) == m.recorded {
		return
	}
	check := m.first
	check.Name = "message of " + strings.Join(m.codes[m.recorded:], ", ")
	check.Status, check.MessageOnly, check.Phase = history.CheckFailed, true, check.Op.Phase
	check.Expected = refusalText(check.Op.Refusal)
	m.recorded = len(m.codes)
	r.Recorder.With(func(h *history.History) { h.Checks = append(h.Checks, check) })
}
