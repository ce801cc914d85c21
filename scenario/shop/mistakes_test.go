package shop_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

var brokenModes = flag.String("break", "minimal", "the `modes` of the example shop whose API files are broken in every single way")

// mistake is an API file with one thing wrong.
type mistake struct{ name, text string }

// mistakesIn drops each key of a file, misspells each path and source, and swaps each two matches or fields.
func mistakesIn(t *testing.T, text string) (mistakes []mistake) {
	t.Helper()
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		t.Fatal(err)
	}
	add := func(format string, args ...any) {
		out, err := yaml.Marshal(&root)
		if err != nil {
			t.Fatal(err)
		}
		mistakes = append(mistakes, mistake{fmt.Sprintf(format, args...), string(out)})
	}
	swappable := []string{"ok", "sold_out", "over_limit", "rejected", "busy", "pending", "id", "user", "item", "count", "seat"}
	var visit func(n *yaml.Node)
	visit = func(n *yaml.Node) {
		if value := n.Value; strings.HasPrefix(value, "/") || strings.HasPrefix(value, "$.") {
			n.Value = value[:2] + "x" + value[2:]
			add("misspell %s on line %d", value, n.Line)
			if path, query, found := strings.Cut(value, "?"); found {
				n.Value = path + "?x" + query
				add("misspell the query on line %d", n.Line)
			}
			n.Value = value
		}
		content := n.Content
		for i := 0; n.Kind == yaml.MappingNode && i < len(content); i += 2 {
			key := content[i]
			n.Content = slices.Delete(slices.Clone(content), i, i+2)
			add("drop %s on line %d", key.Value, key.Line)
			n.Content = content
			for j := i + 2; j < len(content); j += 2 {
				if other := content[j]; slices.Contains(swappable, key.Value) && slices.Contains(swappable, other.Value) {
					key.Value, other.Value = other.Value, key.Value
					add("swap %s and %s on line %d", key.Value, other.Value, key.Line)
					key.Value, other.Value = other.Value, key.Value
				}
			}
		}
		for _, child := range content {
			visit(child)
		}
	}
	visit(&root)
	return mistakes
}

func TestNoSingleMistakeAccusesACorrectShop(t *testing.T) {
	t.Parallel()
	for mode := range strings.SplitSeq(*brokenModes, ",") {
		_, text, _ := startMode(t, mode)
		for _, m := range mistakesIn(t, text) {
			t.Run(mode+"/"+m.name, func(t *testing.T) {
				t.Parallel()
				handler, _, dir := startMode(t, mode)
				o := judge(t, handler, m.text, dir)
				if len(o.violations()) > 0 {
					t.Errorf("%v", o)
				}
				t.Log(o)
			})
		}
	}
}
