package results

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flashjudge/report"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestUsingAFolderAgainLeavesTheUsersFilesAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	own := []string{"redis.log", ".previous/run-golden/report.json", ".previous/run-notes.txt"}
	for _, name := range own {
		writeFile(t, filepath.Join(dir, name), "precious")
	}
	claim := func(writesLogs bool) error {
		release, err := Run.Claim(dir, writesLogs, nil)
		release()
		return err
	}
	for range 3 {
		writeFile(t, filepath.Join(dir, report.JSONFile), `{"schema":1,"verdict":"pass","processes":[{"name":"node 1"}]}`)
		writeFile(t, filepath.Join(dir, "node-1.log"), "the node's own")
		if err := claim(false); err != nil {
			t.Fatal(err)
		}
	}
	if err := claim(true); err == nil || !strings.Contains(err.Error(), "redis.log") {
		t.Errorf("a run that would append to the user's redis.log got %v", err)
	}
	for _, name := range own {
		if text, err := os.ReadFile(filepath.Join(dir, name)); string(text) != "precious" {
			t.Errorf("%s holds %q (%v)", name, text, err)
		}
	}
	if kept, _ := filepath.Glob(filepath.Join(dir, ".previous", "run-2*", "node-1.log")); len(kept) != 1 {
		t.Errorf("the logs of earlier runs: %q", kept)
	}
}

func TestARunOfTheBaselineCannotBeTheOutFolder(t *testing.T) {
	t.Parallel()
	baseline := t.TempDir()
	writeFile(t, filepath.Join(baseline, "run-1", report.CriteriaFile), `{"schema":1,"gates":{},"one_of_several":true}`)
	if RefuseBaselineInside(filepath.Join(baseline, "run-1"), baseline) == nil {
		t.Error("the baseline's own run was accepted")
	}
	if err := RefuseBaselineInside(filepath.Join(baseline, "next"), baseline); err != nil {
		t.Error(err)
	}
}
