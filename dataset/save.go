package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"flashjudge/internal/atomicfile"
)

// ErrExists is wrapped by Save's error when the destination already holds data.
var ErrExists = errors.New("already holds data")

// Save writes the dataset to dest, which has the same forms as Open's source; a path that does not
// end in .sql is a folder. Existing data is replaced only if force is set, and never partly.
func (d *Dataset) Save(ctx context.Context, dest string, force bool) error {
	if IsMySQL(dest) {
		return d.saveMySQL(ctx, dest, force)
	}
	if err := checkIsPath(dest); err != nil {
		return err
	}
	files, err := d.filesAt(ctx, dest)
	if err != nil {
		return err
	}
	for _, f := range files {
		info, err := os.Lstat(f.path)
		if err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder", f.path)
		}
		if err == nil && !force {
			return fmt.Errorf("%s %w", f.path, ErrExists)
		}
	}
	if err := os.MkdirAll(filepath.Dir(files[0].path), 0o777); err != nil {
		return err
	}
	return writeTogether(files)
}

// outputFile is a file to write.
type outputFile struct {
	path string
	fill func(io.Writer) error
}

func (d *Dataset) filesAt(ctx context.Context, dest string) ([]outputFile, error) {
	if hasExtension(dest, ".sql") {
		return []outputFile{{dest, func(w io.Writer) error { return d.writeDump(ctx, w) }}}, nil
	}
	if hasExtension(dest, ".csv") {
		return nil, fmt.Errorf("a dataset is two CSV files; give a folder for them, not %s", dest)
	}
	var files []outputFile
	for _, t := range d.tables() {
		path, _ := findFile(dest, t.fileName())
		files = append(files, outputFile{path, func(w io.Writer) error { return d.writeCSV(ctx, w, t) }})
	}
	return files, nil
}

// writeTogether writes every file under a temporary name before it renames any, so that a failure
// does not leave new users beside an old catalog.
func writeTogether(files []outputFile) error {
	if len(files) == 0 {
		return nil
	}
	return atomicfile.Write(files[0].path, func(w io.Writer) error {
		if err := files[0].fill(w); err != nil {
			return err
		}
		return writeTogether(files[1:])
	})
}
