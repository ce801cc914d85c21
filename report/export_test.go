package report

import (
	"flashjudge/checker"
	"flashjudge/history"
)

// HostileText is markup that must stay text.
var HostileText = hostileTexts[0]

// Fixture returns a made-up run for the tests in package report_test. Unless problem is empty, the
// run fails, and has that text in every free-text field.
func Fixture(buyers int, problem string) (*history.History, *checker.Result) {
	s := foodSale(buyers)
	if problem != "" {
		s = s.withProblems(problem)
	}
	return s.History, s.result
}
