package launcher

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flashjudge/history"
)

func failureWithLog(t *testing.T, password, log string) *ProcessError {
	t.Helper()
	p := process{program: program{env: []string{"DB_PASS=" + password}, log: filepath.Join(t.TempDir(), "log")}}
	if err := os.WriteFile(p.log, []byte(log), 0o600); err != nil {
		t.Fatal(err)
	}
	return p.newError("died")
}

func TestLastLinesHideTheDatabasePassword(t *testing.T) {
	if got := failureWithLog(t, "hunter2", "+ mysql -phunter2\n").LastLines; !slices.Equal(got, []string{"+ mysql -p<secret>"}) {
		t.Errorf("got %q", got)
	}
	got := failureWithLog(t, "open/se#same", "mysql://root:open%2Fse%23same@db\n{\"pw\":\"open\\/se#s\n").LastLines
	if !slices.Equal(got, []string{"mysql://root:<secret>@db", `{"pw":"<secret>`}) {
		t.Errorf("got %q", got)
	}
}

func TestAProcessErrorHidesWhatLooksLikeASecret(t *testing.T) {
	got := failureWithLog(t, "", "GET /items?access_token=17\nno session 9c1185a5c5e9fc5461\n").Error()
	if !strings.HasSuffix(got, "GET /items?access_token=<secret>\n    no session <secret>") {
		t.Errorf("got %q", got)
	}
}

func TestOnlyANodesCrashIsTheAppsFailure(t *testing.T) {
	for name, want := range map[string]bool{history.NodeName(1): true, "Redis": false, "MariaDB": false} {
		p := process{program: program{name: name}}
		if got := AppFailure(p.newError("died")); (got != "") != want {
			t.Errorf("the crash of %s gave %q", name, got)
		}
	}
}
