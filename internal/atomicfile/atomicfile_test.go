package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyACompleteWriteReplacesTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "report.json")
	holds := func(want string) {
		t.Helper()
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Fatalf("the file holds %.20q, want %.20q", got, want)
		}
	}
	broken := errors.New("disk full")
	before := ""
	for _, try := range []struct {
		text string
		err  error
	}{{"first", nil}, {strings.Repeat("half", 1<<16), broken}, {"second", nil}} {
		err := Write(path, func(w io.Writer) error {
			_, err := io.WriteString(w, try.text)
			holds(before) // what a crash would leave
			return errors.Join(err, try.err)
		})
		if !errors.Is(err, try.err) {
			t.Fatalf("got error %v, want %v", err, try.err)
		}
		if err == nil {
			before = try.text
		}
		holds(before)
		if files, _ := os.ReadDir(dir); len(files) != 1 {
			t.Fatalf("temporary files were left behind: %v", files)
		}
	}
}
