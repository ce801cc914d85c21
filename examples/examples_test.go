package examples

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flashjudge/api/apifile"
)

func TestEveryShopFileLoadsAndIsShort(t *testing.T) {
	const maxLines = 60
	paths, err := filepath.Glob("*/shop.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %q: %v", paths, err)
	}
	lookupEnv := func(name string) (string, bool) {
		if name == "SHOP_DB" {
			return "postgres://127.0.0.1/shop", true
		}
		return "value", true
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			_, err = apifile.Parse(path, text, lookupEnv)
		}
		if err != nil {
			t.Error(err)
		}
		if lines := strings.Count(string(text), "\n"); lines > maxLines {
			t.Errorf("%s has %d lines", path, lines)
		}
	}
}
