package apifile

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Command is a script for `sh -c`.
type Command struct {
	Script string
	Dir    string
	// Env is added to the judge's own environment.
	Env []string
	// MaxOutput is how many bytes it may print.
	MaxOutput int
}

type command struct {
	script    string
	variables variables // by their names in the environment
}

var (
	notInEnvName = regexp.MustCompile(`\W`)
	shellWord    = regexp.MustCompile(`\$\{?([A-Za-z_]\w*)|\bITEM_\w+`)
	// reservedEnv matches the variables that decide what a shell or a program runs, or where it connects.
	// A server's reply must not set them.
	reservedEnv = regexp.MustCompile(`^(PATH|CDPATH|IFS|ENV|HOME|SHELL|SHELLOPTS|PS4|TMPDIR|(BASH|LD_|DYLD_|PYTHON|PERL|RUBY|NODE_|PGHOST|MYSQL_)\w*|\w*_PROXY)$`)
)

func envName(variable string) string {
	return strings.ToUpper(notInEnvName.ReplaceAllString(variable, "_"))
}

func (c *compiler) compileCommand(n *node) *command {
	cmd := &command{script: c.scalar(n, "run"), variables: variables{}}
	if strings.TrimSpace(cmd.script) == "" {
		c.fail(n, "run is empty")
	}
	for _, name := range slices.Sorted(maps.Keys(c.visible)) {
		if !reservedEnv.MatchString(envName(name)) {
			cmd.variables[envName(name)] = c.visible[name]
		}
	}
	// Other text in double braces is left alone, as programs such as docker take templates of their own.
	for _, m := range variableLike.FindAllStringSubmatch(cmd.script, -1) {
		if _, ok := c.visible[m[1]]; ok || strings.HasPrefix(m[1], "item.") {
			c.fail(n, `a command gets its variables from the environment; in place of %s, write "$%s"`, m[0], envName(m[1]))
		}
	}
	for _, m := range shellWord.FindAllStringSubmatch(cmd.script, -1) {
		name := strings.TrimLeft(m[0], "${")
		if v, ok := cmd.variables[name]; ok {
			c.used[v] = true
		} else if text, ok := c.lookupEnv(name); ok && m[1] != "" {
			c.addSecret(text)
		}
	}
	return cmd
}

func (s *Session) prepareCommand(cmd *command, maxOutput int) Command {
	prepared := Command{Script: cmd.script, Dir: s.driver.dir, MaxOutput: maxOutput}
	for name, v := range cmd.variables {
		if content := s.lookup(v); content.IsSet {
			prepared.Env = append(prepared.Env, name+"="+string(content.Text))
		}
	}
	return prepared
}
