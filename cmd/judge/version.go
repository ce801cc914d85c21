package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/pflag"
)

// releaseVersion is set by the release build, with -ldflags "-X main.releaseVersion=v1.2.3".
var releaseVersion string

func versionCommand() command {
	return command{
		name:     "version",
		summary:  "print the version",
		examples: "judge version",
		flags: func(*pflag.FlagSet) action {
			return func(_ context.Context, std streams, _ []string) (int, error) {
				fmt.Fprintf(std.out, "judge %s %s %s/%s\n", version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
				return exitPassed, nil
			}
		},
	}
}

// version names this build in one word, with the revision that it was built from if that is known.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = &debug.BuildInfo{}
	}
	return versionOf(releaseVersion, info)
}

func versionOf(release string, info *debug.BuildInfo) string {
	const revisionLen = 12 // as in Go's pseudo-versions
	name := release
	if name == "" {
		name = info.Main.Version
	}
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
