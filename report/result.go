package report

import (
	"strings"

	"flashjudge/checker"
)

// The exit codes of the judge command.
const (
	ExitPassed       = 0
	ExitFailed       = 1
	ExitUsage        = 2 // a usage or set-up error, so there is no result
	ExitInconclusive = 3
)

var (
	exitCodes    = map[checker.Verdict]int{checker.Pass: ExitPassed, checker.Fail: ExitFailed, checker.Inconclusive: ExitInconclusive}
	verdictRanks = map[checker.Verdict]int{checker.Pass: 0, checker.Inconclusive: 1, checker.Fail: 2}
	verdictTones = map[checker.Verdict]Tone{checker.Pass: Good, checker.Inconclusive: Warn, checker.Fail: Bad}
)

// Result is the overall outcome: the verdict, which is about correctness alone, combined with the
// gates. The exit code, the headline, its colour and every output format come from it.
func (r *Report) Result() checker.Verdict {
	if r.Verdict != checker.Pass {
		return r.Verdict
	}
	result := checker.Pass
	for _, g := range r.Gates {
		switch {
		case g.Inconclusive:
			result = checker.Inconclusive
		case !g.Passed:
			return checker.Fail
		}
	}
	return result
}

// ExitCode returns 0 if the result is a pass, 1 if it is a failure, and 3 if it is inconclusive.
func (r *Report) ExitCode() int { return exitCodes[r.Result()] }

// AddDoubt records a reason why the run cannot pass. A failure stays a failure.
func (r *Report) AddDoubt(doubt string) {
	r.Doubts = append(r.Doubts, doubt)
	r.Verdict = worse(r.Verdict, checker.Inconclusive)
}

func worse(a, b checker.Verdict) checker.Verdict {
	if verdictRanks[b] > verdictRanks[a] {
		return b
	}
	return a
}

// resultPage starts a page whose headline and colour show a result.
func resultPage(result checker.Verdict, title string) *Page {
	return &Page{Badge: strings.ToUpper(string(result)), Tone: verdictTones[result], Title: title}
}
