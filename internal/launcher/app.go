package launcher

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"flashjudge/dataset"
)

const maxManifestSize = 64 << 10

// app is a server's source folder, and the commands from its app.yml that build and run it.
type app struct {
	dir      string
	shell    string
	commands []string
	defaults []string // variables that the user has not set
}

func readApp(dir string) (*app, error) {
	commands, err := readManifest(filepath.Join(dir, "app.yml"))
	if err != nil {
		if info, statErr := os.Stat(dir); statErr == nil && info.IsDir() { // a wrong path is not the app's mistake
			err = appError{err, "it has no usable app.yml"}
		}
		return nil, err
	}
	shell, err := FindProgram("bash")
	if err != nil {
		return nil, err
	}
	return &app{dir: dir, shell: shell, commands: commands, defaults: goDefaults()}, nil
}

func readManifest(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("an app is a folder with an app.yml, whose script lists the commands that start it: %w", err)
	}
	if info.Size() > maxManifestSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB", path, maxManifestSize>>10)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	commands, err := parseManifest(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return commands, nil
}

// parseManifest returns the commands of an app.yml. It ignores the "language" key.
func parseManifest(text []byte) ([]string, error) {
	var manifest struct {
		Script yaml.Node `yaml:"script"`
	}
	if err := yaml.Unmarshal(text, &manifest); err != nil {
		return nil, err
	}
	items := []*yaml.Node{&manifest.Script}
	if manifest.Script.Kind == yaml.SequenceNode {
		items = manifest.Script.Content
	}
	var commands []string
	for _, item := range items {
		if item.Kind != yaml.ScalarNode && !item.IsZero() {
			return nil, fmt.Errorf("line %d: a command must be text; put one that holds \": \" in quotes", item.Line)
		}
		if strings.TrimSpace(item.Value) != "" {
			commands = append(commands, item.Value)
		}
	}
	if len(commands) == 0 {
		return nil, errors.New("it needs `script:`, a list of shell commands of which the last is the server")
	}
	return commands, nil
}

// goDefaults returns the variables that let a Go app build with or without a go.mod. They also
// keep the user's module cache, which would otherwise move into the node's empty GOPATH.
func goDefaults() []string {
	var env []string
	if os.Getenv("GO111MODULE") == "" {
		env = append(env, "GO111MODULE=auto")
	}
	if cache, err := exec.Command("go", "env", "GOMODCACHE").Output(); err == nil {
		env = append(env, "GOMODCACHE="+strings.TrimSpace(string(cache)))
	}
	return env
}

// prepare gives a node its own copy of the folder, and its script.
func (a *app) prepare(p *program) error {
	p.dir = filepath.Join(p.temp, "app")
	if err := copyFolder(p.dir, a.dir, p.temp, filepath.Dir(p.log)); err != nil {
		return fmt.Errorf("cannot copy %s: %w", a.dir, err)
	}
	bin, tmp := filepath.Join(p.temp, "bin"), filepath.Join(p.temp, "tmp")
	if err := errors.Join(os.Mkdir(bin, 0o700), os.Mkdir(tmp, 0o700), redirectRedisCLI(bin)); err != nil {
		return err
	}
	p.argv = []string{a.shell, "-c", a.script(), "app.yml"}
	p.env = append(p.env, RedisVariable+"=", dataset.MySQLVariable+"=") // an app gets only REDIS_* and DB_*
	p.env = append(p.env, a.defaults...)
	p.env = append(p.env,
		"GOPATH="+filepath.Join(p.temp, "gopath"),
		"TMPDIR="+tmp, // a killed `go run` leaves its build there
		"PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	return nil
}

// script runs the commands in one shell, so that cd and export affect later ones. It stops at the first failure.
func (a *app) script() string {
	var s strings.Builder
	for i, command := range a.commands {
		fmt.Fprintf(&s, "eval %s || { status=$?; echo \"app.yml: command %d failed\" >&2; exit $status; }\n", shellQuote(command), i+1)
	}
	return s.String()
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// redirectRedisCLI points a script's redis-cli at the cluster's Redis. Real scripts run a bare
// `redis-cli flushall`, which would empty whatever the user has on the default port.
func redirectRedisCLI(bin string) error {
	path, err := FindProgram("redis-cli")
	if errors.Is(err, ErrNotInstalled) {
		return nil
	}
	wrapper := fmt.Sprintf("#!/bin/sh\nexec %s -h \"$REDIS_HOST\" -p \"$REDIS_PORT\" \"$@\"\n", shellQuote(path))
	return os.WriteFile(filepath.Join(bin, "redis-cli"), []byte(wrapper), 0o700)
}

var missingCommand = regexp.MustCompile(`([\w.+-]+): (?:command )?not found`)

// withHint adds the reason and the likely fix to the error of a node that did not start.
func withHint(node *process, err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if !node.exited() {
		return appError{err, "it did not listen within --start-timeout"}
	}
	match := missingCommand.FindStringSubmatch(node.logTail())
	switch {
	case node.status == "exit status 127" && match != nil:
		return appError{fmt.Errorf("%w\n%w", err, notInstalled(match[1])), "a command in its app.yml was not found"}
	case node.status == "exit status 0":
		err = fmt.Errorf("%w\nthe last command must be the server, and stay in the foreground", err)
	}
	return appError{err, "it did not build, or exited before it listened"}
}
