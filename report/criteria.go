package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"flashjudge/internal/atomicfile"
)

// CriteriaFile holds a run's Criteria. It is separate from the reports, so that they can be rebuilt.
const CriteriaFile = "criteria.json"

// Criteria are the gates and flags that a run's history is judged by.
type Criteria struct {
	Schema int      `json:"schema"`
	Gates  *Gates   `json:"gates"`
	Strict bool     `json:"strict"`
	Waive  []string `json:"waive,omitempty"`
	// OneOfSeveral marks a run of --runs. The gates apply to the summary of all the runs.
	OneOfSeveral bool `json:"one_of_several,omitempty"`
}

// Criteria returns what the report was judged by.
func (r *Report) Criteria() Criteria {
	return Criteria{Schema: Schema, Gates: &r.applied, Strict: r.Settings.Strict, Waive: r.Settings.Waive}
}

// Save writes the criteria into dir, which must exist.
func (c Criteria) Save(dir string) error {
	return atomicfile.Write(filepath.Join(dir, CriteriaFile), func(w io.Writer) error { return writeJSON(w, c) })
}

// LoadCriteria reads the criteria in dir. The error is fs.ErrNotExist if there are none.
func LoadCriteria(dir string) (Criteria, error) {
	path := filepath.Join(dir, CriteriaFile)
	text, err := readFile(path)
	if err != nil {
		return Criteria{}, err
	}
	c, err := decodeCriteria(text)
	if err != nil {
		return c, fmt.Errorf("%s is damaged (%w): copy it again, or remove it to use the gates in %s", path, err, JSONFile)
	}
	return c, nil
}

func decodeCriteria(text []byte) (c Criteria, err error) {
	if err := json.Unmarshal(text, &c); err != nil {
		return c, err
	}
	if c.Schema != Schema || c.Gates == nil {
		return c, errors.New("it has no gates of a schema that this judge reads")
	}
	return c, nil
}

// RecordedGates reconstructs a run's gates from their results, for a folder with no CriteriaFile.
func (r *Report) RecordedGates() Gates {
	g := Gates{StepP99: map[string]time.Duration{}}
	for _, gate := range r.Gates {
		switch gate.Name {
		case scoreGate:
			g.MinScore = new(int(gate.Limit))
		case accuracyGate:
			g.MinAccuracy = gate.Limit
		case regressionGate:
			g.Baseline, g.MaxRegression = recordedBaseline(gate)
		case latencyGate:
			g.StepP99[gate.Step] = gate.p99Limit()
		}
	}
	g.MaxP99 = r.generalLimit(g.StepP99)
	delete(g.StepP99, "")
	for _, s := range r.Steps {
		if g.StepP99[s.Name] == g.MaxP99 {
			delete(g.StepP99, s.Name)
		}
	}
	return g
}

// generalLimit returns the most common of the steps' limits, or zero if some step had none.
func (r *Report) generalLimit(limits map[string]time.Duration) time.Duration {
	general := limits[""]
	uses := map[time.Duration]int{}
	for _, s := range r.Steps {
		// report.json has no kinds. The list of all orders, which has no gate, is the step that gets only probes.
		if s.Probes > 0 && s.Probes+s.ErrorCount() == s.Requests {
			continue
		}
		limit, gated := limits[s.Name]
		if !gated {
			return 0
		}
		uses[limit]++
		if uses[limit] > uses[general] {
			general = limit
		}
	}
	return general
}

var baselineInSummary = regexp.MustCompile(`the baseline's ([\d,]+) less ([\d.]+)%`)

// recordedBaseline reads the baseline's score and the allowed regression from a gate's summary. If
// they do not give the gate's limit, the limit itself is used as the baseline.
func recordedBaseline(gate Gate) (*Baseline, float64) {
	if m := baselineInSummary.FindStringSubmatch(gate.Summary); m != nil {
		score, scoreErr := strconv.Atoi(strings.ReplaceAll(m[1], ",", ""))
		share, shareErr := strconv.ParseFloat(m[2]+"e-2", 64)
		if scoreErr == nil && shareErr == nil && reduced(score, share) == int(gate.Limit) {
			return &Baseline{Score: score}, share
		}
	}
	return &Baseline{Score: int(gate.Limit)}, 0
}
