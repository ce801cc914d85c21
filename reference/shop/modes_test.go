package shop

import (
	"io/fs"
	"testing"
)

// The self-test judges each mode, and finds it by its name.
func TestEachModeHasItsOwnNameAndAnAPIFile(t *testing.T) {
	names := counter()
	for _, mode := range Modes {
		if names(mode.Name) > 1 {
			t.Errorf("two modes are named %s", mode.Name)
		}
		_, files := mode.Start()
		if _, err := fs.Stat(files, FileName); err != nil {
			t.Errorf("%s: %v", mode.Name, err)
		}
	}
}
