package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"flashjudge/history"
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
