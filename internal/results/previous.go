package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"flashjudge/checker"
	"flashjudge/internal/launcher"
	"flashjudge/report"
)

// previousFolder holds the earlier results of a folder that is used again. It is hidden, so that
// shell patterns such as `judge rank DIR/*` leave it out.
const previousFolder = ".previous"

// Kind describes the files that one command writes in its --out folder.
type Kind struct {
	name     string
	jsonFile string
	// reports and then sources are moved in this order. The files that owns looks for come last, so
	// that an interrupted move can be finished later.
	reports, sources []string
	// owns reports whether the files of those names in dir are this command's.
	owns func(dir string) bool
	// parts returns the names of the subfolders that belong to the results in dir.
	parts func(dir string) []string
}

// The results of `judge run` and of `judge capacity`.
var (
	Run = &Kind{
		name: "run", jsonFile: report.JSONFile, owns: holdsRun, parts: runSubfolders,
		reports: []string{report.JUnitFile, report.MarkdownFile, report.HTMLFile, report.JSONFile},
		sources: []string{HistoryFile, report.CriteriaFile, report.NotStartedFile},
	}
	Capacity = &Kind{
		name: "capacity", jsonFile: report.CapacityJSONFile, owns: report.HoldsCapacity,
		parts:   func(string) []string { return nil },
		reports: []string{report.CapacityHTMLFile, report.CapacityJSONFile},
	}
)

// moveAside moves the results in dir to a new folder under previousFolder, and returns that folder,
// or "" if there were none. If they are complete, it deletes the ones that were kept before them.
// With writesLogs, it refuses a folder in which someone else's file has the name of a log.
func (k *Kind) moveAside(dir string, writesLogs bool) (string, error) {
	names := present(dir, slices.Concat(k.reports, k.sources))
	parts := k.parts(dir)
	if len(names) > 0 && !k.owns(dir) {
		return "", notOurs(dir, names)
	}
	logs, others := findLogs(dir)
	if writesLogs && len(others) > 0 {
		return "", notOurs(dir, others)
	}
	names = append(logs, names...)
	if len(names)+len(parts) == 0 {
		return "", nil
	}
	complete := isComplete(filepath.Join(dir, k.jsonFile))
	to, err := MakeDated(filepath.Join(dir, previousFolder), k.name+"-")
	if err == nil {
		err = k.move(dir, to, names, parts)
	}
	if err != nil {
		return "", fmt.Errorf("cannot move the earlier results in %s aside: %w", dir, err)
	}
	if complete {
		err = k.deleteAllBut(to)
	}
	return to, err
}

func notOurs(dir string, names []string) error {
	return fmt.Errorf("%s already holds a %s that is not from this command, or is from a damaged run; choose another --out", dir, names[0])
}

// findLogs returns the logs in dir of servers that a judge started, and the other files with such names.
func findLogs(dir string) (logs, others []string) {
	var started []report.Process
	if saved, err := report.Load(dir); err == nil {
		started = saved.Processes
	}
	for _, name := range present(dir, launcher.LogNames()) {
		// The report has "node 1" for node-1.log, and "Redis" for redis.log.
		listed := slices.ContainsFunc(started, func(p report.Process) bool {
			return strings.EqualFold(strings.ReplaceAll(p.Name, " ", "-")+".log", name)
		})
		if listed || launcher.IsLog(filepath.Join(dir, name)) {
			logs = append(logs, name)
		} else {
			others = append(others, name)
		}
	}
	return logs, others
}

func (k *Kind) move(from, to string, names, parts []string) error {
	for _, name := range names {
		newName := name
		if name == report.JUnitFile {
			newName += ".old" // CI systems collect **/*.xml
		}
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, newName)); err != nil {
			return err
		}
	}
	for _, part := range parts {
		from, to := filepath.Join(from, part), filepath.Join(to, part)
		if err := os.Mkdir(to, 0o750); err != nil {
			return err
		}
		logs, _ := findLogs(from)
		if err := k.move(from, to, slices.Concat(logs, present(from, k.reports), present(from, k.sources)), nil); err != nil {
			return err
		}
		_ = os.Remove(from) // fails if it also holds someone else's files
	}
	return nil
}

// datedName matches what MakeDated puts after the prefix.
var datedName = regexp.MustCompile(`^\d{8}-\d{6}(-\d+)?$`)

// deleteAllBut deletes the results of this kind that are kept beside the given ones, unless they were renamed.
func (k *Kind) deleteAllBut(keep string) error {
	parent := filepath.Dir(keep)
	entries, err := os.ReadDir(parent)
	for _, entry := range entries {
		date, ofKind := strings.CutPrefix(entry.Name(), k.name+"-")
		if ofKind && datedName.MatchString(date) && entry.Name() != filepath.Base(keep) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(parent, entry.Name())))
		}
	}
	return err
}

// NotSaved is the doubt of a run that would have passed, had its files been written.
const NotSaved = "The results could not be saved."

// RemoveReports deletes the reports in dir, so that those written before an error cannot show a pass.
func (k *Kind) RemoveReports(dir string) (err error) {
	for _, name := range present(dir, k.reports) {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	return err
}

// present returns those of the names that exist in dir.
func present(dir string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !exists(filepath.Join(dir, name)) })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// isComplete reports whether a report.json or capacity.json is from a command that ran to its end.
func isComplete(path string) bool {
	var saved struct {
		Verdict checker.Verdict `json:"verdict"`
		Doubts  []string        `json:"doubts"`
	}
	text, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(text, &saved) == nil && saved.Verdict != checker.Inconclusive && len(saved.Doubts) == 0
}

// RefuseUnfinished returns an error if dir has no results because its last run did not finish.
func RefuseUnfinished(dir string) error {
	if n, err := report.LoadNotStarted(dir); err == nil {
		return fmt.Errorf("the last run in %s did not finish, as its app did not start: %q", dir, n.Reason)
	}
	earlier, _ := fs.Glob(os.DirFS(dir), previousFolder+"/"+Run.name+"-*")
	if len(earlier) == 0 || len(present(dir, []string{report.JSONFile, HistoryFile})) > 0 {
		return nil
	}
	return fmt.Errorf("the last run in %s did not finish; earlier results are in %s", dir, filepath.Join(dir, previousFolder))
}
