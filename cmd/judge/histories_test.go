package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"flashjudge/history"
	"flashjudge/internal/results"
	"flashjudge/internal/sales"
)

// judgement is what judging a saved run again must never change.
type judgement struct {
	Verdict         string
	Score, Requests int
	Accuracy        float64
	Rush            struct{ Buyers, Orders, Requests, Peak, Sustained int }
	Findings        []struct {
		Rule, Severity string
		Count          int
	}
}

func readJudgement(t *testing.T, path string) (j judgement) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &j)
	}
	if err != nil {
		t.Fatal(err)
	}
	return j
}

// The folders hold real runs, as the judge of their format wrote them. They are never made anew.
func TestHistoriesOfEveryFormatStillOpen(t *testing.T) {
	for format := 1; format <= history.Format; format++ {
		folders, _ := filepath.Glob(fmt.Sprintf("testdata/histories/%d-*", format))
		if len(folders) == 0 {
			t.Errorf("there is no saved run of format %d", format)
		}
		for _, folder := range folders {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(folder)); err != nil {
				t.Fatal(err)
			}
			_, output := printed(t, "report", dir, "--write")
			got, want := readJudgement(t, filepath.Join(dir, "report.json")), readJudgement(t, filepath.Join(dir, "want.json"))
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, want %+v\n%s", folder, got, want, output)
			}
		}
	}
}

// A step or a reason that was converted wrongly would not fit the status that the server sent.
func TestFormat1RequestsKeepTheirMeaning(t *testing.T) {
	for _, sale := range sales.All {
		h, err := results.LoadHistory("testdata/histories/1-" + sale.Name)
		if err != nil {
			t.Fatal(err)
		}
		ops := h.Ops
		for _, list := range h.Audits[0].Lists {
			ops = append(ops, list.Reads...)
		}
		steps, reasons := map[history.Step]bool{}, map[history.Reason]bool{}
		for _, op := range ops {
			want := h.API.Endpoint(op.Step).Success
			if op.Refused() {
				want = h.API.Refusal(op.Reason).Status
				reasons[op.Reason] = true
			}
			if op.Answered() && int(op.Status) != want || op.Kind != h.API.Endpoint(op.Step).Kind {
				t.Fatalf("%s: %+v should have the status %d", sale.Name, op, want)
			}
			steps[op.Step] = true
		}
		if len(steps) != len(sale.API.Endpoints) || len(reasons) < len(sale.API.Refusals)-1 {
			t.Errorf("%s: only the steps %v and the refusals %v occur", sale.Name, steps, reasons)
		}
	}
}
