package flashjudge

import (
	"cmp"
	"regexp"
	"runtime/debug"
	"strings"
)

// The release build sets both of these, as in -ldflags "-X flashjudge.releaseVersion=v1.2.3".
// The Containerfile can set buildCommit.
var releaseVersion, buildCommit string

// archiveCommit becomes the commit's hash in a source archive, through export-subst in .gitattributes.
const archiveCommit = "$Format:%H$"

// Version names this build of the judge in one word: a release or "devel", then the commit, as in
// "v1.2.0+0123456789ab", "devel+0123456789ab-dirty" or "devel+commit-unknown".
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return versionOf(stamps{releaseVersion, buildCommit, archiveCommit}, cmp.Or(info, &debug.BuildInfo{}))
}

// stamps are what a build knows of its version, apart from what Go records.
type stamps struct{ release, commit, archiveCommit string }

// pseudoVersion matches the version that Go gives a commit with no tag.
var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})$`)

// versionOf gives an untagged commit the same name however it was built, because a coordinator refuses
// workers of another version.
func versionOf(stamped stamps, info *debug.BuildInfo) string {
	const commitLen = 12 // as in Go's pseudo-versions
	for _, dep := range info.Deps {
		if dep.Path == "flashjudge" { // the version and revision in info are the importing program's
			info = &debug.BuildInfo{Main: *cmp.Or(dep.Replace, dep)}
		}
	}
	name, dirty := strings.CutSuffix(info.Main.Version, "+dirty")
	var commit string
	if match := pseudoVersion.FindStringSubmatch(name); match != nil {
		name, commit = "", match[1]
	} else if name == "(devel)" {
		name = ""
	}
	for _, s := range info.Settings {
		switch s.Key {
		case "vcs.revision":
			commit = s.Value
		case "vcs.modified":
			dirty = dirty || s.Value == "true"
		}
	}
	// An archive's commit comes last: it is out of date in a repository that was started from the archive.
	if commit == "" && !strings.HasPrefix(stamped.archiveCommit, "$") {
		commit = stamped.archiveCommit
	}
	commit = cmp.Or(stamped.commit, commit)
	name = cmp.Or(stamped.release, name, "devel") + "+" + cmp.Or(commit[:min(commitLen, len(commit))], "commit-unknown")
	if dirty {
		name += "-dirty"
	}
	return name
}
