package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"github.com/tsenart/vegeta/v12/lib/plot"

	"flashjudge/api/food"
	"flashjudge/checker"
	"flashjudge/history"
)

func written(t testing.TB, write func(io.Writer) error) string {
	t.Helper()
	var b strings.Builder
	if err := write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestJSONHasTheDocumentedFields(t *testing.T) {
	r := foodSale(100).withProblems("text").report()
	r.ApplyGates(Gates{MinAccuracy: 0.9})
	type object = map[string]json.RawMessage
	var top object
	var parts struct {
		Rush            object
		Findings, Gates []object
	}
	text := []byte(written(t, r.WriteJSON))
	if err := errors.Join(json.Unmarshal(text, &top), json.Unmarshal(text, &parts)); err != nil {
		t.Fatal(err)
	}
	for fields, in := range map[string]object{
		"schema scenario verdict score accuracy requests rush findings gates":           top,
		"buyers orders requests seconds peak sustained judge_cpu_seconds judge_limited": parts.Rush,
		"rule severity count summary": parts.Findings[0],
		"name passed":                 parts.Gates[0],
	} {
		for field := range strings.FieldsSeq(fields) {
			if in[field] == nil {
				t.Errorf("report.json lacks %q", field)
			}
		}
	}
}

func TestEveryFormatGivesTheCaveats(t *testing.T) {
	s := foodSale(100)
	s.Settings.Waive = []string{"cart-limit"}
	s.Settings.Strict = true
	s.Settings.Pace = "2000/s"
	s.Rush.Workers[0].Busy = 0.99
	s.Doubts, s.Notes = []string{"a worker was lost"}, []string{"a remark"}
	s.Checks = []history.Check{{Name: "race", Status: history.CheckSkipped, Detail: "too few users"}}
	s.Processes = []history.Process{{Name: "node 2", Exit: "exit status 2", LastLines: []string{"panic in the cart"}}}
	for format, write := range writersOf(s.report()) {
		text := written(t, write)
		wanted := []string{"cart-limit", "2000/s", "a worker was lost", "a remark", "too few users", "panic in the cart", "v1.2.3", "c0ffee"}
		if format == "json" {
			wanted = append(wanted, `"strict": true`, `"judge_limited": true`, `"seed": 42`)
		} else {
			wanted = append(wanted, "--strict", "Judge-limited", "seed 42")
		}
		for _, want := range wanted {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q", format, want)
			}
		}
	}
}

func TestTextOfAFailure(t *testing.T) {
	r := foodSale(100).withProblems("(text)").report()
	r.ApplyGates(Gates{MinAccuracy: 0.9, MinScore: new(100)})
	const golden = "testdata/failure.txt"
	got := written(t, r.WriteText)
	if os.Getenv("UPDATE_GOLDEN") != "" {
		if err := os.WriteFile(golden, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(golden); err != nil || got != string(want) {
		t.Errorf("the text differs from %s (%v); if it should, set UPDATE_GOLDEN=1:\n%s", golden, err, got)
	}
	coloured := written(t, func(w io.Writer) error { return r.Page().writeText(w, true) })
	if !strings.HasPrefix(coloured, "\x1b[31m\x1b[1mFAIL\x1b[0m") {
		t.Errorf("a terminal gets %.30q", coloured)
	}
}

func TestPacedRates(t *testing.T) {
	s := foodSale(1000) // who arrive within 100 ms
	s.Settings.Pace = "12000/s"
	s.Settings.Duration = 100 * ms
	s.Rush.Missed = 200
	if got, want := *s.report().Rush.Pace, (Pace{Asked: 12_000, Achieved: 10_000, Missed: 200}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	s.Settings.Duration = 50 * ms // so they start up to 50 ms late
	for i := range s.Ops {
		if op := &s.Ops[i]; op.Kind == history.Login {
			op.WaitMicros = uint32((op.Start-s.Rush.Start).Microseconds()/2 + 1)
		}
	}
	if got := *s.report().Rush.Pace; got.Asked != 24_000 || got.Achieved < 9900 || got.Achieved > 10_100 {
		t.Errorf("got %+v, want 24,000 asked and about 10,000 achieved", got)
	}
	s = foodSale(1000)
	s.Settings.Pace = "12000/s"
	s.Settings.Duration = time.Minute // and the users ran out
	if got := s.report().Rush.Pace.Achieved; got < 9900 || got > 10_100 {
		t.Errorf("achieved %v, want about 10,000", got)
	}
}

func TestSaveAndLoad(t *testing.T) {
	empty := sale{&history.History{}, &checker.Result{Verdict: checker.Inconclusive}}
	for name, s := range map[string]sale{"no rush": empty, "one buyer": foodSale(1), "all": foodSale(100).withProblems("text")} {
		dir, r := t.TempDir(), s.report()
		if err := r.Save(dir); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		loaded, err := Load(dir)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		text := written(t, loaded.WriteJSON)
		if text != written(t, r.WriteJSON) || strings.Contains(text, "null") && name != "no rush" {
			t.Errorf("%s came back as:\n%s", name, text)
		}
		if files, _ := filepath.Glob(filepath.Join(dir, "*")); len(files) != 4 {
			t.Errorf("%s: the folder holds %q", name, files)
		}
	}
}

func TestLoadKeepsEveryFieldOfAnOlderFile(t *testing.T) {
	for _, c := range []struct{ saved, want, sizes string }{
		{`"data":{"hash":"a","users":5,"foods":2,"stock":60}`, `"data":{"hash":"a","users":5,"stock":60,"foods":2}`, "5 users and 60 units of 2 foods"},
		{`"data":{"hash":"a","users":5,"seats":9},"seat_map":{"seats":9}`, `,"seat_map":{"seats":9}}`, "5 users and 9 seats"},
	} {
		r, err := decode([]byte(`{"result":"pass","schema":1,"verdict":"pass",` + c.saved + `}`))
		if err != nil {
			t.Fatal(err)
		}
		text := strings.Join(strings.Fields(written(t, r.WriteJSON)), "")
		if !strings.Contains(text, c.want) || strings.Count(text, `"result"`) != 1 || r.Data.sizes() != c.sizes {
			t.Errorf("%s has %s, and was written back as %s", c.saved, r.Data.sizes(), text)
		}
	}
}

func TestLoadSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		`{"schema": 1, "verd`: "damaged", `{"schema": 2, "score": "high"}`: "newer judge", `{"tests": 3}`: "not a judge's report",
	} {
		if _, err := decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}

func TestVegetaReadsEveryRequest(t *testing.T) {
	s := foodSale(300)
	s.Ops[6].Reason, s.Ops[6].Status = history.Timeout, 0
	s.Ops[600].WaitMicros = 5000
	s.Ops = append(s.Ops, history.Op{Phase: history.Checks, Step: food.Add, End: ms, Status: 200})
	decoder := vegeta.DecoderFor(strings.NewReader(written(t, func(w io.Writer) error { return WriteVegeta(w, s.History) })))
	var metrics vegeta.Metrics
	chart, next := plot.New(), map[string]uint64{}
	for {
		var r vegeta.Result
		if err := decoder.Decode(&r); errors.Is(err, io.EOF) {
			break
		} else if err = errors.Join(err, chart.Add(&r)); err != nil {
			t.Fatal(err)
		}
		if r.Seq != next[r.Attack] || (r.Attack == "checks" && r.URL != "http://a:8080/carts/:id") {
			t.Fatalf("result %d of its attack is %+v", next[r.Attack], r)
		}
		next[r.Attack]++
		metrics.Add(&r)
	}
	chart.Close()
	if _, err := chart.WriteTo(new(bytes.Buffer)); err != nil {
		t.Error(err)
	}
	if int(metrics.Requests) != len(s.Ops) || len(metrics.Errors) != 1 || metrics.StatusCodes["0"] != 1 {
		t.Errorf("vegeta counts %d requests of %d, with errors %q", metrics.Requests, len(s.Ops), metrics.Errors)
	}
}
