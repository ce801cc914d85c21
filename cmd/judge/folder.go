package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/pflag"
)

const (
	resultsFolder = "judge-results"
	lockFile      = ".judge.lock"
)

// outFolder is the folder that a command writes its results in. Once it is claimed, it holds no
// earlier results and no other judge can write in it.
type outFolder struct {
	path string // empty until claimed, for a new folder under resultsFolder
	kind *resultKind
	// writesLogs says that the command starts servers, whose logs go in the folder.
	writesLogs bool
	messages   io.Writer

	unlock  func()
	created bool
}

// claimIfPresent claims a folder that already exists. A command calls it before anything else can
// fail, so that an earlier run's reports are never taken for its own.
func (o *outFolder) claimIfPresent() error {
	if info, err := os.Stat(o.path); err == nil && info.IsDir() {
		return o.claim()
	}
	return nil
}

// claim makes the folder, locks it, and moves earlier results aside.
func (o *outFolder) claim() (err error) {
	if o.unlock != nil {
		return nil
	}
	if err = o.create(); err == nil {
		o.unlock, err = lockFolder(o.path)
	}
	if err != nil {
		return fmt.Errorf("%w; choose another folder with --out", err)
	}
	moved, err := o.kind.moveAside(o.path, o.writesLogs)
	if moved != "" {
		fmt.Fprintf(o.messages, "The earlier results in %s were moved to %s\n", o.path, moved)
	}
	return err
}

func (o *outFolder) create() (err error) {
	if o.path == "" {
		o.path, err = makeDatedFolder(resultsFolder, "")
		o.created = err == nil
		return err
	}
	_, err = os.Stat(o.path)
	o.created = errors.Is(err, fs.ErrNotExist)
	return os.MkdirAll(o.path, 0o750)
}

// release unlocks the folder, and removes it if this command made it and wrote nothing.
func (o *outFolder) release() {
	if o.unlock == nil {
		return
	}
	o.unlock()
	if o.created {
		_ = os.Remove(o.path) // fails unless it is empty
	}
}

// makeDatedFolder makes a new folder in parent, named by the prefix and the time.
func makeDatedFolder(parent, prefix string) (string, error) {
	if err := os.MkdirAll(parent, 0o750); err != nil {
		return "", err
	}
	first := filepath.Join(parent, prefix+time.Now().Format("20060102-150405"))
	for n, dir := 2, first; ; n, dir = n+1, fmt.Sprintf("%s-%d", first, n) {
		if err := os.Mkdir(dir, 0o750); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

// lockFolder keeps other judges from writing in dir, until unlock is called or the process ends.
// It fails if dir cannot be written in.
func lockFolder(dir string) (unlock func(), err error) {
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

// moveAsideAfterBadFlags moves earlier results out of the --out folder of a command line that could
// not be parsed. The command fails whatever happens here.
func moveAsideAfterBadFlags(kind *resultKind, args []string, messages io.Writer) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.BoolP("help", "h", false, "")
	out, baseline := flags.String("out", "", ""), flags.String("baseline", "", "")
	if flags.Parse(args) != nil || refuseBaselineInside(*out, *baseline) != nil {
		return
	}
	folder := &outFolder{path: *out, kind: kind, messages: messages}
	defer folder.release()
	_ = folder.claimIfPresent()
}
