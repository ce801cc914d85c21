package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"flashjudge/checker"
	"flashjudge/internal/launcher"
	"flashjudge/report"
)

// previousFolder holds the earlier results of a folder that is used again. It is hidden, so that
// shell patterns such as `judge rank DIR/*` leave it out.
const previousFolder = ".previous"

// resultKind describes the files that one command writes in its --out folder.
type resultKind struct {
	name     string
	jsonFile string
	// reports and then sources are moved in this order. Those by which owns knows the folder come
	// last, so that a move that is cut short can be finished later.
	reports, sources []string
	// owns reports whether the files of those names in dir are this command's.
	owns func(dir string) bool
	// hasLogs reports whether the results in dir come with the logs of servers that the judge started.
	hasLogs func(dir string) bool
	// parts returns the names of the subfolders that belong to the results in dir.
	parts func(dir string) []string
}

var (
	runResults = &resultKind{
		name: "run", jsonFile: report.JSONFile, owns: holdsRun, hasLogs: runHasLogs, parts: runSubfolders,
		reports: []string{report.JUnitFile, report.MarkdownFile, report.HTMLFile, report.JSONFile},
		sources: []string{historyFile, report.CriteriaFile},
	}
	capacityResults = &resultKind{
		name: "capacity", jsonFile: report.CapacityJSONFile, owns: report.HoldsCapacity, hasLogs: report.HoldsCapacity,
		parts:   func(string) []string { return nil },
		reports: []string{report.CapacityHTMLFile, report.CapacityJSONFile},
	}
)

// moveAside moves the results in dir to a new folder under previousFolder, and returns that folder,
// or "" if there were none. If they are complete, it deletes the ones that were kept before them.
// Logs are appended to, so with freshLogs it moves any that are there.
func (k *resultKind) moveAside(dir string, freshLogs bool) (string, error) {
	names, parts := present(dir, slices.Concat(k.reports, k.sources)), k.parts(dir)
	if len(names) > 0 && !k.owns(dir) {
		return "", fmt.Errorf("%s already holds a %s that is not from this command; choose another --out", dir, names[0])
	}
	if freshLogs || k.hasLogs(dir) {
		names = append(present(dir, launcher.LogNames()), names...)
	}
	if len(names)+len(parts) == 0 {
		return "", nil
	}
	complete := isComplete(filepath.Join(dir, k.jsonFile))
	to, err := makeDatedFolder(filepath.Join(dir, previousFolder), k.name+"-")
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

func (k *resultKind) move(from, to string, names, parts []string) error {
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
		if err := k.move(from, to, present(from, slices.Concat(launcher.LogNames(), k.reports, k.sources)), nil); err != nil {
			return err
		}
		_ = os.Remove(from) // fails if it also holds someone else's files
	}
	return nil
}

// deleteAllBut deletes the results of this kind that are kept beside the given ones.
func (k *resultKind) deleteAllBut(keep string) error {
	parent := filepath.Dir(keep)
	entries, err := os.ReadDir(parent)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), k.name+"-") && entry.Name() != filepath.Base(keep) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(parent, entry.Name())))
		}
	}
	return err
}

// notSaved is the doubt of a run that would have passed, had its files been written.
const notSaved = "The results could not be saved."

// removeReports deletes the reports in dir, so that those written before an error cannot show a pass.
func (k *resultKind) removeReports(dir string) (err error) {
	for _, name := range present(dir, k.reports) {
		err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
	}
	return err
}

// present returns those of the names that exist in dir.
func present(dir string, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return errors.Is(err, fs.ErrNotExist)
	})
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

// refuseUnfinished returns an error if dir has no results because its last run did not finish.
func refuseUnfinished(dir string) error {
	earlier, _ := fs.Glob(os.DirFS(dir), previousFolder+"/"+runResults.name+"-*")
	if len(earlier) == 0 || len(present(dir, []string{report.JSONFile, historyFile})) > 0 {
		return nil
	}
	return fmt.Errorf("the last run in %s did not finish; earlier results are in %s", dir, filepath.Join(dir, previousFolder))
}
