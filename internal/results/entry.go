package results

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"flashjudge/report"
)

// LoadEntry reads the run at path for a leaderboard. If there is something else at path, skip says what.
// A path that does not exist is an error, as are results that cannot be read.
func LoadEntry(path string) (entry report.Entry, skip string, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return entry, "", err
	case !info.IsDir():
		return entry, fmt.Sprintf("%q is not a folder", path), nil
	case exists(filepath.Join(path, report.JSONFile)):
		r, err := report.Load(path)
		if err != nil {
			return entry, "", err
		}
		if r.Settings.IsPartial() {
			return entry, fmt.Sprintf("%q is a partial run, made with --only", path), nil
		}
		return r.Entry(path), "", nil
	case exists(filepath.Join(path, report.NotStartedFile)):
		n, err := report.LoadNotStarted(path)
		return n.Entry(path), "", err
	case exists(filepath.Join(path, HistoryFile)):
		return entry, fmt.Sprintf("%q has a history but no %s: `judge report --write` makes one", path, report.JSONFile), nil
	case report.HoldsCapacity(path):
		return entry, fmt.Sprintf("%q is from `judge capacity`, which gives no score", path), nil
	}
	if err := RefuseUnfinished(path); err != nil {
		skip = err.Error()
	}
	return entry, cmp.Or(skip, fmt.Sprintf("%q holds no finished run", path)), nil
}
