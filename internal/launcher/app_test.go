package launcher

import (
	"slices"
	"strings"
	"testing"
)

func TestManifests(t *testing.T) {
	for text, want := range map[string][]string{
		"language: go\nscript:\n    - mkdir $GOPATH\n    - go run main.go": {"mkdir $GOPATH", "go run main.go"},
		"\ufeffscript:\r\n- true\r\n-\r\n- ./serve\r\n":                    {"true", "./serve"},
		"script: ./serve --port $APP_PORT":                                 {"./serve --port $APP_PORT"},
		"script:\n- |\n  make\n  ./serve\n":                                {"make\n./serve\n"},
	} {
		if got, err := parseManifest([]byte(text)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %q, %v; want %q", text, got, err, want)
		}
	}
	for text, want := range map[string]string{
		"":                           "needs `script:`",
		"language: go\nscript: []":   "needs `script:`",
		"script:\n- a\n- echo a: b":  "line 3: a command must be text",
		"script:\n\t- tab-indented":  "line 2",
		"script:\n- [ -d x ]\n- run": "line 2: a command must be text",
	} {
		if _, err := parseManifest([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}
