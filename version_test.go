package flashjudge

import (
	"runtime/debug"
	"testing"
)

func TestVersionNamesTheCommit(t *testing.T) {
	const commit, other = "0123456789abcdef0123", "fedcba9876543210fedc"
	for _, c := range []struct {
		build                            string
		stamped                          stamps
		module, revision, modified, want string
	}{
		{"-buildvcs=false", stamps{archiveCommit: "$Format:%H$"}, "(devel)", "", "", "devel+commit-unknown"},
		{"clone", stamps{}, "v0.0.0-20270101000000-0123456789ab", commit, "false", "devel+0123456789ab"},
		{"clone after a tag", stamps{}, "v1.1.1-0.20270101000000-0123456789ab", commit, "false", "devel+0123456789ab"},
		{"clone at a tag", stamps{}, "v1.1.0", commit, "false", "v1.1.0+0123456789ab"},
		{"edited clone", stamps{}, "v0.0.0-20270101000000-0123456789ab+dirty", commit, "true", "devel+0123456789ab-dirty"},
		{"edited clone with no module version", stamps{}, "(devel)", commit, "true", "devel+0123456789ab-dirty"},
		{"archive", stamps{archiveCommit: commit}, "(devel)", "", "", "devel+0123456789ab"},
		{"repository started from an archive", stamps{archiveCommit: other}, "(devel)", commit, "false", "devel+0123456789ab"},
		{"short commit given", stamps{commit: "0123456"}, "(devel)", "", "", "devel+0123456"},
		{"release", stamps{release: "v1.2.0"}, "v1.1.0", commit, "false", "v1.2.0+0123456789ab"},
		{"release with -buildvcs=false", stamps{release: "v1.2.0", commit: commit}, "(devel)", "", "", "v1.2.0+0123456789ab"},
	} {
		info := &debug.BuildInfo{Main: debug.Module{Version: c.module}}
		if c.revision != "" {
			info.Settings = []debug.BuildSetting{{Key: "vcs.revision", Value: c.revision}, {Key: "vcs.modified", Value: c.modified}}
		}
		if got := versionOf(c.stamped, info); got != c.want {
			t.Errorf("%s: got %s, want %s", c.build, got, c.want)
		}
	}
}

func TestVersionIsNotThatOfTheImportingProgram(t *testing.T) {
	for want, dep := range map[string]*debug.Module{
		"devel+fedcba987654":    {Path: "flashjudge", Version: "v0.0.0-20270101000000-fedcba987654"},
		"v1.2.0+commit-unknown": {Path: "flashjudge", Version: "v1.2.0"},
		"devel+commit-unknown":  {Path: "flashjudge", Version: "v0.0.0", Replace: &debug.Module{Path: "../checkout", Version: "(devel)"}},
	} {
		info := &debug.BuildInfo{Main: debug.Module{Path: "example.com/shop", Version: "v9.0.0"}, Deps: []*debug.Module{dep},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef"}}}
		if got := versionOf(stamps{}, info); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
