// Package atomicfile writes files that are either whole or absent, even after a crash.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Write makes or replaces the file at path with what fill writes, through a buffer. If fill or
// the disk fails, the old file stays as it was.
func Write(path string, fill func(w io.Writer) error) error {
	// The draft sits beside the file because a rename cannot cross file systems. It is not made by
	// os.CreateTemp, whose files only their owner can read, whatever the umask.
	draft := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+rand.Text()[:8])
	f, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	// Windows cannot rename an open file.
	if err = errors.Join(fillAndSync(f, fill), f.Close()); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, errors.Join(err, os.Remove(draft)))
	}
	return nil
}

func fillAndSync(f *os.File, fill func(w io.Writer) error) error {
	w := bufio.NewWriterSize(f, 64<<10)
	if err := fill(w); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return f.Sync()
}
