package report

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"

	"flashjudge/checker"
	"flashjudge/internal/atomicfile"
)

// NotStartedFile takes the place of the reports in the folder of a run whose app did not start.
const NotStartedFile = "not-started.json"

// NotStarted is the content of NotStartedFile. It may be published, so it quotes neither the app nor its log.
type NotStarted struct {
	Schema int    `json:"schema"`
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// SaveNotStarted records in dir why the named entry did not start.
func SaveNotStarted(dir, name, reason string) error {
	return atomicfile.Write(filepath.Join(dir, NotStartedFile), func(w io.Writer) error { return writeJSON(w, NotStarted{Schema, name, reason}) })
}

// LoadNotStarted reads the NotStartedFile in dir.
func LoadNotStarted(dir string) (n NotStarted, err error) {
	path := filepath.Join(dir, NotStartedFile)
	text, err := readFile(path)
	if err == nil && (json.Unmarshal(text, &n) != nil || n.Schema != Schema || n.Reason == "") {
		err = fmt.Errorf("%s is damaged, or from a newer judge", path)
	}
	return n, err
}

// Entry returns the app as an entry that gets no rank.
func (n NotStarted) Entry(folder string) Entry {
	return Entry{Name: EntryName(n.Name, folder), Folder: folder, Verdict: checker.Fail, Result: checker.Fail, Why: n.Reason, NotStarted: true}
}
