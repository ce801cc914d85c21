package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flashjudge/internal/testenv"
)

// Each driver loads the script $SCRIPT and prints what the shell offers for the line $LINE.
var completionDrivers = map[string]string{
	"bash": `source "$SCRIPT"; read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		_judge; printf '%s\n' "${COMPREPLY[@]}"`,
	"fish": `source $SCRIPT; complete -C $LINE`,
	// Zsh completes only on a terminal.
	"zsh": `zmodload zsh/zpty; zpty shell zsh -f -i
		zpty -w shell 'autoload compinit; compinit -u -D; source $SCRIPT; judge() { print; print -l $@ FIN""ISHED }; print REA""DY'
		zpty -r shell seen '*READY*'; zpty -w shell "$LINE"$'\t'; zpty -r shell seen '*FINISHED*'; print -r -- "${seen//=/ }"`,
}

func TestCompletionInRealShells(t *testing.T) {
	for shell, driver := range completionDrivers {
		t.Run(shell, func(t *testing.T) {
			program := testenv.Program(t, shell)
			var script, errs strings.Builder
			if code := dispatch(t.Context(), streams{&script, &errs}, []string{"completion", shell}); code != exitPassed {
				t.Fatalf("exit %d: %s", code, &errs)
			}
			home := t.TempDir()
			path := filepath.Join(home, "script")
			if err := os.WriteFile(path, []byte(script.String()), 0o600); err != nil {
				t.Fatal(err)
			}
			// Fish would otherwise start indexing manual pages in the background.
			if err := os.MkdirAll(filepath.Join(home, ".local/share/fish/generated_completions"), 0o700); err != nil {
				t.Fatal(err)
			}
			for line, want := range map[string]string{
				"judge vers":                 "version",
				"judge data --to x --forc":   "--force",
				"judge data --scenario se":   "seat",
				"judge serve --liste":        "--listen",
				"judge completion fi":        "fish",
				"judge help compl":           "completion",
				"judge rank some-run --form": "--format",
			} {
				cmd := exec.CommandContext(t.Context(), program, "-c", driver)
				cmd.Dir = home
				cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TERM=dumb", "SCRIPT=" + path, "LINE=" + line}
				if out, err := cmd.CombinedOutput(); err != nil || !slices.Contains(strings.Fields(string(out)), want) {
					t.Errorf("%q completes to %q, %v; want %s", line, out, err, want)
				}
			}
		})
	}
}
