package launcher

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestLastLinesHideTheDatabasePassword(t *testing.T) {
	p := process{program: program{env: []string{"DB_PASS=hunter2"}, log: filepath.Join(t.TempDir(), "log")}}
	if err := os.WriteFile(p.log, []byte("+ mysql -phunter2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := p.failure("died").LastLines; !slices.Equal(got, []string{"+ mysql -p<secret>"}) {
		t.Errorf("got %q", got)
	}
}
