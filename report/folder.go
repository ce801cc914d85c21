package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"flashjudge/checker"
	"flashjudge/internal/atomicfile"
)

// The files that Save puts in a run's folder.
const (
	JSONFile     = "report.json"
	HTMLFile     = "report.html"
	JUnitFile    = "junit.xml"
	MarkdownFile = "summary.md"
)

// maxJSONSize is far above any real report.json.
const maxJSONSize = 64 << 20

// WriteText writes the report for a terminal, in colour if w is one.
func (r *Report) WriteText(w io.Writer) error { return r.Page().WriteText(w) }

// WriteJSON writes report.json. Its result is derived from the other fields, and Load derives it
// again, so a file without one reads the same.
func (r *Report) WriteJSON(w io.Writer) error {
	return newJSONEncoder(w).Encode(struct {
		Result checker.Verdict `json:"result"`
		*Report
	}{r.Result(), r})
}

func newJSONEncoder(w io.Writer) *json.Encoder {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	return e
}

// Save writes every report file into dir, which must exist. One that fails does not stop the rest.
func (r *Report) Save(dir string) error {
	page := r.Page()
	return errors.Join(
		atomicfile.Write(filepath.Join(dir, JSONFile), r.WriteJSON),
		atomicfile.Write(filepath.Join(dir, JUnitFile), r.WriteJUnit),
		atomicfile.Write(filepath.Join(dir, MarkdownFile), page.WriteMarkdown),
		atomicfile.Write(filepath.Join(dir, HTMLFile), page.WriteHTML),
	)
}

// Load reads the report.json in dir. The result has no charts.
func Load(dir string) (*Report, error) {
	path := filepath.Join(dir, JSONFile)
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s: name the folder that `judge run` wrote", dir, JSONFile)
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	r, err := decode(io.LimitReader(f, maxJSONSize))
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return r, nil
}

func decode(from io.Reader) (*Report, error) {
	const remedy = "`judge report --write` on its folder writes it again"
	var r Report
	switch err := json.NewDecoder(from).Decode(&r); {
	case r.Schema > Schema:
		return nil, fmt.Errorf("is from a newer judge (schema %d, and this one reads %d): upgrade the judge", r.Schema, Schema)
	case err != nil:
		return nil, fmt.Errorf("is damaged (%w): %s", err, remedy)
	case r.Schema != Schema || verdictTones[r.Verdict] == "" || r.Score < 0:
		return nil, errors.New("is not a judge's report: " + remedy)
	}
	return &r, nil
}
