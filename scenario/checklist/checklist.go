// Package checklist holds the results of checking a set-up, one line for each thing checked.
package checklist

import "fmt"

// Level is the outcome of a line.
type Level string

// The levels.
const (
	OK   Level = "ok"
	Warn Level = "warn"
	Fail Level = "fail"
)

// Line is one thing that was checked.
type Line struct {
	// Subject is "this machine", "all nodes" or a node's URL.
	Subject string `json:"subject"`
	Name    string `json:"check"`
	Level   Level  `json:"status"`
	Figure  string `json:"figure"`
	Remedy  string `json:"remedy,omitempty"`
}

// The subjects that are not one node.
const (
	Machine  = "this machine"
	AllNodes = "all nodes"
)

// Passed returns a line that is ok.
func Passed(subject, name, figure string) Line {
	return Line{Subject: subject, Name: name, Level: OK, Figure: figure}
}

// With returns the line with another outcome.
func (l Line) With(level Level, figure, remedy string) Line {
	l.Level, l.Figure, l.Remedy = level, figure, remedy
	return l
}

// Unless returns the line as it is if fine is true. Otherwise it gives it the level and the remedy.
func (l Line) Unless(fine bool, level Level, remedy string) Line {
	if !fine && l.Level != Fail {
		l.Level, l.Remedy = level, remedy
	}
	return l
}

// FirstFailure returns the first line that failed as an error, or nil.
func FirstFailure(lines ...Line) error {
	for _, l := range lines {
		if l.Level == Fail {
			return fmt.Errorf("%s: %s. %s", l.Subject, l.Figure, l.Remedy)
		}
	}
	return nil
}
