package flashjudge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"flashjudge/api/apifile"
	"flashjudge/history"
	"flashjudge/report"
	"flashjudge/scenario"
	shopbuyers "flashjudge/scenario/shop"
)

// Try validates an API file against a shop, as `judge try` does. It places real orders. The page
// shows each request and reply, the outcome that matched, and each capture.
//
// If an exchange shows a mistake in the file, Try returns both the page and an *apifile.Error.
func Try(ctx context.Context, c Config) (*report.Page, error) {
	if c.API == "" {
		return nil, errors.New("name the API file with --api FILE; `judge init` writes one to start from")
	}
	s, err := newSession(c, false)
	if err != nil {
		return nil, err
	}
	log := &exchangeLog{file: filepath.Base(c.API), lastAnswer: map[string]string{}}
	var mistake *apifile.Error
	h, err := s.withRun(ctx, "", func(run *scenario.Run) error {
		err := shopbuyers.Try(ctx, run, log.add, c.ShowSecrets)
		if errors.As(err, &mistake) {
			return nil
		}
		return err
	})
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	page := &report.Page{Title: c.API + " on " + strings.Join(h.Settings.Targets, ", "), Sections: log.sections}
	if mistake != nil {
		change := report.Section{Title: "What to change", Tone: report.Bad, Blocks: []report.Block{{Text: mistake.Error()}}}
		if mistake.Trace != nil { // other exchanges may have come since
			change.Blocks = append(change.Blocks, traceSection(c.API, mistake.Trace).Blocks...)
		}
		page.Sections = append(page.Sections, change)
		return page, mistake
	}
	page.Sections = append(page.Sections, trySummary(h))
	if slices.ContainsFunc(h.Checks, func(c history.Check) bool { return c.Status == history.CheckFailed }) {
		return page, errors.New("a check failed")
	}
	return page, nil
}

// exchangeLog collects the exchanges that are worth showing.
type exchangeLog struct {
	file string

	mu         sync.Mutex
	sections   []report.Section
	lastAnswer map[string]string // by request
	step       string            // of the last section
	inARow     int               // new exchanges of that step
}

func (l *exchangeLog) add(trace *apifile.Trace) {
	const maxInARow = 3
	l.mu.Lock()
	defer l.mu.Unlock()
	// Polls, the list and the stock are read again and again, so they are shown only when they change.
	status, _, _ := strings.Cut(trace.Reply, "\n")
	_, body, _ := strings.Cut(trace.Reply, "\n\n")
	request, answer := trace.Step+trace.User+trace.Request, status+cmp.Or(body, trace.Reply)
	if l.lastAnswer[request] == answer && trace.Outcome != "" {
		return
	}
	l.lastAnswer[request] = answer
	if trace.Step != l.step {
		l.step = trace.Step
		l.inARow = 0
	}
	l.inARow++
	section := traceSection(l.file, trace)
	if l.inARow > maxInARow { // of a long list, only the first pages and the last are shown
		section.Title += fmt.Sprintf(", after %d more that are not shown", l.inARow-maxInARow)
		l.sections = l.sections[:len(l.sections)-1]
	}
	l.sections = append(l.sections, section)
}

// traceSection shows one exchange of the named file.
func traceSection(file string, t *apifile.Trace) report.Section {
	lines := func(text string) []string { return strings.Split(strings.TrimRight(text, "\n"), "\n") }
	section := report.Section{Title: fmt.Sprintf("%s (%s:%d)", t.Step, file, t.Line), Blocks: []report.Block{
		{Label: "Request", Code: lines(t.Request)},
		{Label: "Reply", Code: lines(t.Reply)},
	}}
	if t.User != "" {
		section.Title += ", user " + t.User
	}
	add := func(label string, tone report.Tone, text string) {
		section.Blocks = append(section.Blocks, report.Block{Label: label, Tone: tone, Text: text})
	}
	switch {
	case t.IsDefault:
		add("Outcome", report.Good, t.Outcome+", by default")
	case t.Outcome != "":
		add("Outcome", report.Good, fmt.Sprintf("%s, by line %d", t.Outcome, t.OutcomeLine))
	case t.Miss != "":
		add("Outcome", report.Bad, fmt.Sprintf("none matches. The nearest is on line %d: %s", t.MissLine, t.Miss))
	}
	for _, c := range t.Captures {
		if c.Found {
			add("Captured", "", fmt.Sprintf("%s = %s, from %s", c.Name, c.Value, c.Source))
		} else {
			add("Not captured", report.Bad, fmt.Sprintf("%s, as %s finds nothing (line %d)", c.Name, c.Source, c.Line))
		}
	}
	return section
}

// trySummary says what the validation confirmed, and what a run could not check.
func trySummary(h *history.History) report.Section {
	section := report.Section{Title: "Result", Tone: report.Good}
	tones := map[history.CheckStatus]report.Tone{history.CheckPassed: report.Good, history.CheckFailed: report.Bad}
	for _, c := range h.Checks {
		text := c.Name
		if c.Detail != "" {
			text += " (" + c.Detail + ")"
		}
		section.Blocks = append(section.Blocks, report.Block{Label: string(c.Status), Tone: cmp.Or(tones[c.Status], report.Warn), Text: text})
	}
	for _, doubt := range h.Doubts {
		section.Blocks = append(section.Blocks, report.Block{Label: "In doubt", Tone: report.Warn, Text: doubt})
	}
	for _, note := range h.Notes {
		section.Blocks = append(section.Blocks, report.Block{Label: "Note", Text: note})
	}
	section.Blocks = append(section.Blocks, report.GapBlocks(h)...)
	if h.Shop != nil && !h.Shop.HasStock && !h.Settings.APIFile.HasNewItem {
		section.Blocks = append(section.Blocks, report.Block{Label: "Restock", Tone: report.Warn,
			Text: "these purchases took units, so the shop now has fewer than the file states. Restock it before a run."})
	}
	section.Blocks = append(section.Blocks, report.Block{Text: "`judge run` takes the same --api and --target, and adds the races, the load and the audit."})
	return section
}
