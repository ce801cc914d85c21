package report

import (
	"cmp"
	"slices"
	"strings"

	"flashjudge/report/traffic"
)

// Summary is the short form of Page: the result, each finding in a few lines, and one line for speed.
func (r *Report) Summary() *Page {
	p := resultPage(r.Result(), r.title())
	p.Lead = slices.Concat(r.problems(), r.Shop.shortGapBlocks(), r.caveats())
	if r.Settings.IsPartial() && len(r.Checks) > 0 {
		p.Lead = append(p.Lead, Block{Text: r.checkTotals()})
	}
	p.Sections = each(r.Findings, Finding.shortSection)
	p.Add(unmatchedTitle, r.unmatchedBlocks()...)
	p.Add("Processes that exited", r.exitBlocks()...)
	if r.Rush.Requests > 0 {
		p.Add("", Block{Label: "Speed", Text: r.speedLine()})
	}
	return p
}

func (f Finding) shortSection() Section {
	const maxDetails = 4 // a failed check has this many lines
	blocks := []Block{{Text: f.Summary, Code: slices.Clip(f.Details[:min(len(f.Details), maxDetails)])}, {Label: "Fix", Text: f.Fix}}
	if more := len(f.Details) - maxDetails; more > 0 {
		blocks[0].Code = append(blocks[0].Code, "and "+Count(more, "more line")+" in the report")
	}
	return Section{f.title(), severityTones[f.Severity], blocks}
}

func (r *Report) speedLine() string {
	line := joinFigures(r.figures())
	if len(r.Steps) == 0 {
		return line
	}
	slowest := slices.MaxFunc(r.Steps, func(a, b traffic.Step) int { return cmp.Compare(a.P99, b.P99) })
	errors := sum(r.Steps, func(s traffic.Step) int { return s.ErrorCount() })
	return line + ", p99 " + duration(slowest.P99) + " at " + slowest.Name + when(errors > 0, ", "+Count(errors, "error"))
}

// shortGapBlocks name only the sections that the API file lacks.
func (s *Shop) shortGapBlocks() []Block {
	if s == nil || len(s.Gaps) == 0 {
		return nil
	}
	sections := distinct(each(s.Gaps, func(g Gap) string { return g.Section }))
	return []Block{{Label: "Not checked", Text: "whatever needs " + strings.Join(sections, ", ") + " in the API file."}}
}
