// Package results manages the folder that a command saves its history, reports and logs in.
package results

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

const lockFile = ".judge.lock"

// Folder is where a command writes its results. Once it is claimed, it holds no earlier results and
// no other judge can write in it.
type Folder struct {
	Path       string // if empty, the methods do nothing
	Kind       *Kind
	WritesLogs bool // the command starts servers, whose logs go in the folder
	Messages   io.Writer

	unlock  func()
	created bool
}

// ClaimIfPresent claims a folder that already exists. A command calls it before anything else can
// fail, so that an earlier run's reports are never taken for its own.
func (f *Folder) ClaimIfPresent() error {
	if info, err := os.Stat(f.Path); err == nil && info.IsDir() {
		return f.Claim()
	}
	return nil
}

// Claim makes the folder, locks it, and moves earlier results aside.
func (f *Folder) Claim() error {
	if f.Path == "" || f.unlock != nil {
		return nil
	}
	_, err := os.Stat(f.Path)
	f.created = errors.Is(err, fs.ErrNotExist)
	err = os.MkdirAll(f.Path, 0o750)
	if err == nil {
		f.unlock, err = Lock(f.Path)
	}
	if err != nil {
		return fmt.Errorf("%w; choose another folder with --out", err)
	}
	moved, err := f.Kind.moveAside(f.Path, f.WritesLogs)
	if moved != "" {
		fmt.Fprintf(f.Messages, "The earlier results in %s were moved to %s\n", f.Path, moved)
	}
	return err
}

// Release unlocks the folder, and removes it if this command made it and wrote nothing.
func (f *Folder) Release() {
	if f.unlock == nil {
		return
	}
	f.unlock()
	if f.created {
		_ = os.Remove(f.Path) // fails unless it is empty
	}
}

// MakeDated makes a new folder in parent, named by the prefix and the time.
func MakeDated(parent, prefix string) (string, error) {
	if err := os.MkdirAll(parent, 0o750); err != nil {
		return "", err
	}
	first := filepath.Join(parent, prefix+time.Now().Format("20060102-150405"))
	dir := first
	for n := 2; ; n++ {
		if err := os.Mkdir(dir, 0o750); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
		dir = fmt.Sprintf("%s-%d", first, n)
	}
}

// Lock keeps other judges from writing in dir, until unlock is called or the process ends.
// It fails if dir cannot be written in.
func Lock(dir string) (unlock func(), err error) {
	path := filepath.Join(dir, lockFile)
	lock := flock.New(path, flock.SetPermissions(0o666))
	locked, err := lock.TryLock()
	switch {
	case errors.Is(err, errors.ErrUnsupported): // a file system without locks can still be used
	case err != nil:
		return nil, fmt.Errorf("cannot write in %s: %w", dir, err)
	case !locked || !stillInPlace(lock):
		return nil, errors.Join(fmt.Errorf("another judge is writing in %s", dir), lock.Unlock())
	}
	return func() {
		// Unix must remove the file while it is locked, and Windows cannot until it is closed.
		err := os.Remove(path)
		_ = lock.Unlock()
		if err != nil {
			_ = os.Remove(path)
		}
	}, nil
}

// stillInPlace reports whether the locked file is the one at its path. The last holder may have
// removed it between our opening and locking it.
func stillInPlace(lock *flock.Flock) bool {
	held, err := lock.Stat()
	return err == nil && isFile(lock.Path(), held)
}

func isFile(path string, file fs.FileInfo) bool {
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, file)
}
