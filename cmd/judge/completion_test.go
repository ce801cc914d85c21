package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flashjudge/internal/testenv"
	"flashjudge/report"
)

// Each driver loads the script $SCRIPT and prints what the shell offers for the line $LINE.
var completionDrivers = map[string]string{
	"bash": `source /usr/share/bash-completion/bash_completion; source "$SCRIPT"; compopt() { :; }
		read -ra COMP_WORDS <<<"$LINE"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_LINE=$LINE COMP_POINT=${#LINE}
		__start_judge; printf '%s\n' "${COMPREPLY[@]}"`,
	"fish": `source $SCRIPT; complete -C $LINE`,
	// Zsh completes only on a terminal.
	"zsh": `zmodload zsh/zpty; zpty shell zsh -f -i
		zpty -w shell 'autoload compinit; compinit -u -D; source $SCRIPT; show() { BUFFER="print; print -l $BUFFER FIN\"\"ISHED"; zle accept-line }; zle -N show; bindkey "^G" show; print REA""DY'
		zpty -r shell seen '*READY*'; zpty -w -n shell "$LINE"$'\t\a'; zpty -r shell seen '*FINISHED*'; print -r -- "${seen//=/ }"`,
}

func TestCompletionInRealShells(t *testing.T) {
	for shell, driver := range completionDrivers {
		t.Run(shell, func(t *testing.T) {
			program := testenv.Program(t, shell)
			if shell == "bash" {
				testenv.Program(t, "dh_bash-completion") // is in the package whose functions the script calls
			}
			var script, errs strings.Builder
			if code := execute(t.Context(), &script, &errs, []string{"completion", shell}); code != report.ExitPassed {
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
