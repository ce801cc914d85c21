package report

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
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

// reportFile is the content of report.json. Result is derived from the other fields, so Load ignores it.
type reportFile struct {
	Result checker.Verdict `json:"result"`
	*Report
}

// WriteText writes the report for a terminal, in colour if w is one.
func (r *Report) WriteText(w io.Writer) error { return r.Page().WriteText(w) }

// WriteJSON writes report.json.
func (r *Report) WriteJSON(w io.Writer) error {
	text, err := marshalWith(reportFile{r.Result(), r}, r.Extra.Fields)
	if err != nil {
		return err
	}
	return writeJSON(w, text)
}

// Save writes every report file into dir, which must exist. It goes on after a file fails.
func (r *Report) Save(dir string) error {
	page := r.Page()
	return errors.Join(
		atomicfile.Write(filepath.Join(dir, JSONFile), r.WriteJSON),
		atomicfile.Write(filepath.Join(dir, JUnitFile), r.WriteJUnit),
		atomicfile.Write(filepath.Join(dir, MarkdownFile), page.WriteMarkdown),
		atomicfile.Write(filepath.Join(dir, HTMLFile), page.WriteHTML),
	)
}

// Load reads the report.json in dir. The result has every field of the file, but its Page lacks what
// only Build can add: the charts, and the scenario's own section.
func Load(dir string) (*Report, error) {
	path := filepath.Join(dir, JSONFile)
	text, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no %s: name the folder that `judge run` wrote", dir, JSONFile)
	} else if err != nil {
		return nil, err
	}
	r, err := decode(text)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return r, nil
}

func decode(text []byte) (r *Report, err error) {
	const fix = "run `judge report --write` on its folder to write it again"
	r = &Report{}
	r.Extra.Fields, err = unmarshalWith(text, &reportFile{Report: r})
	switch {
	case r.Schema > Schema:
		return nil, fmt.Errorf("is from a newer judge (schema %d, and this one reads %d): upgrade the judge", r.Schema, Schema)
	case err != nil:
		return nil, fmt.Errorf("is damaged (%w): %s", err, fix)
	case r.Schema != Schema || verdictTones[r.Verdict] == "" || r.Score < 0:
		return nil, errors.New("is not a judge's report: " + fix)
	}
	return r, nil
}
