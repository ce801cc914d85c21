package flashjudge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"flashjudge/checker"
	"flashjudge/dataset"
	"flashjudge/internal/sleep"
)

// Started describes the nodes that Up has started.
type Started struct {
	URLs []string
	// LogDir has the logs of the nodes and the stores. EnvFile is a shell script that exports NODE_1 and
	// so on, and the variables that name the stores, with their passwords. Both last until Up returns.
	LogDir, EnvFile string
}

// Up starts the stores and the nodes of c.App or c.Reference, as `judge up` does, and calls ready. It keeps
// them running until ctx ends, or returns an error when one exits. Without c.Data they get the built-in dataset.
func Up(ctx context.Context, c Config, ready func(Started) error) (err error) {
	if c.Targets != nil || !c.Reference && c.App == "" {
		return errors.New("say what to start with --app DIR or --reference")
	}
	s, err := newSession(c, false)
	if err != nil {
		return err
	}
	if c.Data == nil && c.API == "" {
		s.nextRun.Data = dataset.Generate(dataset.Spec{Scenario: s.sale.Name})
	}
	t := new(target)
	defer func() { err = errors.Join(err, t.stop()) }()
	if err := s.startNodes(ctx, t, ""); err != nil {
		return err
	}
	started := Started{URLs: t.urls, LogDir: t.tempDir, EnvFile: filepath.Join(t.tempDir, "env")}
	if err := t.writeEnvFile(started.EnvFile); err != nil {
		return err
	}
	if err := ready(started); err != nil {
		return err
	}
	for sleep.For(ctx, 200*time.Millisecond) {
		if err := t.withNodeExits(nil); err != nil {
			return err
		}
	}
	return nil
}

func (t *target) writeEnvFile(path string) error {
	variables, err := t.cluster.StoreVariables()
	if err != nil {
		return err
	}
	for i, url := range t.urls {
		variables = append(variables, checker.NodeVariable(i)+"="+url)
	}
	var script strings.Builder
	for _, variable := range variables {
		fmt.Fprintln(&script, "export", checker.Quote(variable))
	}
	return os.WriteFile(path, []byte(script.String()), 0o600)
}
