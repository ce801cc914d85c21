package flashjudge

import (
	"runtime/debug"
	"testing"
)

func TestVersionNamesTheRevision(t *testing.T) {
	const revision = "0123456789abcdef0123"
	for _, c := range []struct{ release, module, revision, modified, want string }{
		{"", "(devel)", "", "", "devel"},
		{"", "(devel)", revision, "true", "devel+0123456789ab-dirty"},
		{"", "v0.0.0-20270101000000-0123456789ab+dirty", revision, "true", "v0.0.0-20270101000000-0123456789ab-dirty"},
		{"v1.2.0", "v1.1.0", revision, "false", "v1.2.0+0123456789ab"},
	} {
		info := &debug.BuildInfo{Main: debug.Module{Version: c.module}}
		if c.revision != "" {
			info.Settings = []debug.BuildSetting{{Key: "vcs.revision", Value: c.revision}, {Key: "vcs.modified", Value: c.modified}}
		}
		if got := versionOf(c.release, info); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestVersionIsNotThatOfTheImportingProgram(t *testing.T) {
	for want, dep := range map[string]*debug.Module{
		"v1.2.0": {Path: "flashjudge", Version: "v1.2.0"},
		"devel":  {Path: "flashjudge", Version: "v0.0.0", Replace: &debug.Module{Path: "../checkout", Version: "(devel)"}},
	} {
		info := &debug.BuildInfo{Main: debug.Module{Path: "example.com/shop", Version: "v9.0.0"}, Deps: []*debug.Module{dep},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef"}}}
		if got := versionOf("", info); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
