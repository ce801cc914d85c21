package launcher

import (
	"io/fs"
	"os"
	"slices"
)

// copyFolder copies from into the new folder to, but for the folders in skip, earlier results, Git's
// files, and sockets and the like.
func copyFolder(to, from string, skip ...string) error {
	source := sourceFS{ReadLinkFS: os.DirFS(from).(fs.ReadLinkFS)}
	for _, dir := range skip {
		info, err := os.Stat(dir)
		if err != nil {
			return err
		}
		source.skip = append(source.skip, info)
	}
	return os.CopyFS(to, source)
}

// sourceFS hides from a listing what is not to be copied.
type sourceFS struct {
	fs.ReadLinkFS
	skip []fs.FileInfo
}

func (s sourceFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(s.ReadLinkFS, name)
	return slices.DeleteFunc(entries, s.hides), err
}

func (s sourceFS) hides(entry fs.DirEntry) bool {
	if name := entry.Name(); name == ".git" || name == "judge-results" {
		return true
	}
	if !entry.IsDir() {
		return entry.Type()&^fs.ModeSymlink != 0
	}
	info, err := entry.Info()
	return err == nil && slices.ContainsFunc(s.skip, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) })
}
