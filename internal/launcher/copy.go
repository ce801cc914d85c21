package launcher

import (
	"io/fs"
	"os"
	"slices"
)

// copyFolder copies from into the new folder to. It leaves out the folders in skip, .git,
// judge-results, and special files such as sockets.
func copyFolder(to, from string, skip ...string) error {
	source := filteredFS{ReadLinkFS: os.DirFS(from).(fs.ReadLinkFS)}
	for _, dir := range skip {
		info, err := os.Stat(dir)
		if err != nil {
			return err
		}
		source.skip = append(source.skip, info)
	}
	return os.CopyFS(to, source)
}

// filteredFS leaves the files that must not be copied out of its directory listings.
type filteredFS struct {
	fs.ReadLinkFS
	skip []fs.FileInfo
}

func (s filteredFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(s.ReadLinkFS, name)
	return slices.DeleteFunc(entries, s.excludes), err
}

func (s filteredFS) excludes(entry fs.DirEntry) bool {
	if name := entry.Name(); name == ".git" || name == "judge-results" {
		return true
	}
	if !entry.IsDir() {
		return entry.Type()&^fs.ModeSymlink != 0
	}
	info, err := entry.Info()
	return err == nil && slices.ContainsFunc(s.skip, func(dir fs.FileInfo) bool { return os.SameFile(dir, info) })
}
