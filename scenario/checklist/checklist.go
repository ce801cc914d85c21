// Package checklist is the result of looking over a set-up before a sale, line by line.
package checklist

import "fmt"

// Level is how a line came out.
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

// Unless lowers the line to a level, with a remedy, unless fine.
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
