package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"
)

// edit is a mutant with its file's new text.
type edit struct {
	mutant
	text string
}

// statementEdits returns the changes that gremlins lacks: each statement deleted, and each loop cut short.
// A statement is deleted by making it unreachable, so that its variables stay in use.
func statementEdits(path, source string) (edits []edit, err error) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	offset := func(p token.Pos) int { return positions.Position(p).Offset }
	add := func(node ast.Node, change, text string) {
		edits = append(edits, edit{mutant{file: path, line: positions.Position(node.Pos()).Line, change: change}, text})
	}
	cutShort := func(loop ast.Node, body *ast.BlockStmt) {
		end := offset(body.Rbrace)
		add(loop, "loop cut short", source[:end]+"\nbreak\n"+source[end:])
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ForStmt:
			cutShort(node, node.Body)
		case *ast.RangeStmt:
			cutShort(node, node.Body)
		case *ast.BlockStmt:
			for _, s := range node.List {
				if from, to := offset(s.Pos()), offset(s.End()); canDelete(s, node) {
					add(s, "deleted", source[:from]+"if false {\n"+source[from:to]+"\n}"+source[to:])
				}
			}
		}
		return true
	})
	return edits, nil
}

// canDelete leaves out declarations and final returns, which cannot go, and a return that is all of an
// if, which is the same as deleting that if.
func canDelete(s ast.Stmt, block *ast.BlockStmt) bool {
	switch s := s.(type) {
	case *ast.DeclStmt:
		return false
	case *ast.AssignStmt:
		return s.Tok != token.DEFINE
	case *ast.ReturnStmt:
		return len(s.Results) == 0 && len(block.List) > 1
	}
	return true
}

func runStatementChanges(ctx context.Context, pkg, dir string) ([]mutant, error) {
	paths, err := filepath.Glob(filepath.Join(pkg, "*.go"))
	if err != nil {
		return nil, err
	}
	var edits []edit
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		source, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		more, err := statementEdits(path, string(source))
		if err != nil {
			return nil, err
		}
		edits = append(edits, more...)
	}
	mutants := make([]mutant, len(edits))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, *workers))
	for i, e := range edits {
		group.Go(func() (err error) {
			e.status, err = testEdit(ctx, pkg, e, filepath.Join(dir, fmt.Sprint("mutant-", i)))
			fmt.Fprintf(os.Stderr, "%12s %s at %s:%d\n", strings.ToUpper(string(e.status)), e.change, e.file, e.line)
			mutants[i] = e.mutant
			return err
		})
	}
	return mutants, group.Wait()
}

// testEdit runs the test with an overlay, which leaves the source as it is. Its files' names begin with prefix.
func testEdit(ctx context.Context, pkg string, e edit, prefix string) (status, error) {
	changed, overlayFile := prefix+".go", prefix+".json"
	overlay, _ := json.Marshal(struct{ Replace map[string]string }{map[string]string{e.file: changed}}) // strings always encode
	for path, text := range map[string][]byte{changed: []byte(e.text), overlayFile: overlay} {
		if err := os.WriteFile(path, text, 0o600); err != nil {
			return "", err
		}
	}
	out, err := goCommand(ctx, "test", "-overlay", overlayFile, "-timeout", "4m", pkg).CombinedOutput()
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err == nil:
		return survived, nil
	case bytes.Contains(out, []byte("[build failed]")):
		return notViable, nil
	case bytes.Contains(out, []byte("panic: test timed out")):
		return timedOut, nil
	}
	return killed, nil
}
