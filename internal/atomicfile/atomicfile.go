// Package atomicfile writes files that are either complete or absent, even after a crash.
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
	// The temporary file is in the same folder because a rename cannot cross file systems.
	// os.CreateTemp would make it readable only by its owner, whatever the umask.
	temp := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+rand.Text()[:8])
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	err = errors.Join(fillAndSync(f, fill), f.Close()) // Windows cannot rename an open file
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, errors.Join(err, os.Remove(temp)))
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
