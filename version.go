package flashjudge

import (
	"cmp"
	"runtime/debug"
	"strings"
)

// releaseVersion is set by the release build, with -ldflags "-X flashjudge.releaseVersion=v1.2.3".
var releaseVersion string

// Version names this build of the judge in one word, with its revision if that is known.
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return versionOf(releaseVersion, cmp.Or(info, &debug.BuildInfo{}))
}

func versionOf(release string, info *debug.BuildInfo) string {
	const revisionLen = 12 // as in Go's pseudo-versions
	for _, dep := range info.Deps {
		if dep.Path == "flashjudge" { // the version and revision in info are the importing program's
			info = &debug.BuildInfo{Main: *cmp.Or(dep.Replace, dep)}
		}
	}
	name := cmp.Or(release, info.Main.Version)
	if name == "" || name == "(devel)" {
		name = "devel"
	}
	name, dirty := strings.CutSuffix(name, "+dirty")
	for _, s := range info.Settings {
		switch s.Key {
		case "vcs.revision":
			if revision := s.Value[:min(revisionLen, len(s.Value))]; !strings.Contains(name, revision) {
				name += "+" + revision
			}
		case "vcs.modified":
			dirty = dirty || s.Value == "true"
		}
	}
	if dirty {
		name += "-dirty"
	}
	return name
}
