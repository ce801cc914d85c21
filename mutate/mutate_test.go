package main

import (
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const source = `package p

func sum(all []int) (total int) {
	n := 0
	for _, n = range all {
		total += n // the only statement
	}
	return total
}
`

func TestEachStatementIsDeletedAndEachLoopCutShort(t *testing.T) {
	edits, err := statementEdits("p.go", source)
	if err != nil {
		t.Fatal(err)
	}
	var got []mutant
	for _, e := range edits {
		got = append(got, e.mutant)
		if _, err := parser.ParseFile(token.NewFileSet(), e.file, e.text, 0); err != nil || e.text == source {
			t.Errorf("%v, in:\n%s", err, e.text)
		}
	}
	if want := []mutant{{"p.go", 5, "deleted", ""}, {"p.go", 5, "loop cut short", ""}, {"p.go", 6, "deleted", ""}}; !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyASurvivorWithNoReasonFails(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.go")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	reasons := parseReasons("# a comment\nIt is open.\n  " + filepath.ToSlash(path) + ", sum, deleted: total += n\n")
	var out strings.Builder
	unexplained, err := report(&out, "p", []mutant{{path, 5, "deleted", killed}, {path, 5, "loop cut short", survived}, {path, 6, "deleted", survived}}, reasons)
	if err != nil || unexplained != 1 || !strings.Contains(out.String(), "It is open.") || !strings.Contains(out.String(), "1 were killed") {
		t.Errorf("%d unexplained, %v:\n%s", unexplained, err, &out)
	}
}
