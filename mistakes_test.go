package flashjudge

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"go.yaml.in/yaml/v3"

	"flashjudge/examples"
	"flashjudge/report"

	"flashjudge/api/apifile"
)

var (
	allMistakes = flag.Bool("all-mistakes", false, "run every single mistake in the example API files, and not a sample")
	mistakesOf  = flag.String("mistakes-of", "example,minimal,vouchers,food", "the valid variants of the example shop whose API files get mistakes, or food")
	mistakeSeed = flag.Uint64("mistake-seed", 1, "the seed that picks the sample of mistakes")
)

// mistake is an API file with one thing wrong.
type mistake struct{ name, text string }

var (
	outcomeKeys = []string{"ok", "sold_out", "over_limit", "busy", "rejected", "pending"}
	rowKeys     = []string{"id", "user", "item", "count", "state", "paid", "cancelled"}
)

// mistakesIn returns the file with each key or element dropped, each text or source misspelt, and each
// two matches or columns swapped. It changes no number, as the judge has to believe a stock or a limit.
func mistakesIn(t *testing.T, text string) (all []mistake) {
	t.Helper()
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	// add records the file as it is while change is applied to n.
	add := func(name string, n *yaml.Node, change func()) {
		original := *n
		n.Content = slices.Clone(n.Content)
		change()
		changed, err := yaml.Marshal(&document)
		if err != nil {
			t.Fatal(err)
		}
		*n = original
		all = append(all, mistake{name, string(changed)})
	}
	var walk func(path string, n *yaml.Node)
	walk = func(path string, n *yaml.Node) {
		switch {
		case n.Kind == yaml.ScalarNode && n.Tag == "!!str":
			add("misspell "+path, n, func() { n.Value += "x" })
		case n.Kind == yaml.SequenceNode:
			for i, element := range n.Content {
				add(fmt.Sprintf("drop %s.%d", path, i), n, func() { n.Content = slices.Delete(n.Content, i, i+1) })
				walk(fmt.Sprintf("%s.%d", path, i), element)
			}
		case n.Kind == yaml.MappingNode:
			for i := 0; i < len(n.Content); i += 2 {
				key := n.Content[i]
				name := strings.TrimPrefix(path+"."+key.Value, ".")
				add("drop "+name, n, func() { n.Content = slices.Delete(n.Content, i, i+2) })
				walk("the key "+name, key)
				walk(name, n.Content[i+1])
				for j := 0; j < i; j += 2 {
					if other := n.Content[j].Value; bothIn(outcomeKeys, key.Value, other) || path == "orders" && bothIn(rowKeys, key.Value, other) {
						add("swap "+name+" and "+other, n, func() { n.Content[i], n.Content[j] = n.Content[j], n.Content[i] })
					}
				}
			}
		}
	}
	walk("", document.Content[0])
	return all
}

func bothIn(keys []string, a, b string) bool {
	return slices.Contains(keys, a) && slices.Contains(keys, b)
}

func TestAMistakeInTheFileIsNeverAViolation(t *testing.T) {
	const sampleSize = 8 // of each file, beside the swaps
	for name := range strings.SplitSeq(*mistakesOf, ",") {
		t.Run(name, func(t *testing.T) {
			start := func(t *testing.T) (Config, string) { return shopMode(t, name) }
			if name == "food" {
				start = func(t *testing.T) (Config, string) { return foodShop(t, examples.FoodFile), examples.FoodFile }
			}
			c, text := start(t)
			mistakes := mistakesIn(t, strings.Replace(text, "count: 2000", "count: 500", 1))
			if !*allMistakes {
				mistakes = sampleOf(mistakes, c.API, sampleSize)
			}
			var exits [report.ExitInconclusive + 1]atomic.Int64
			runSideBySide(t, len(mistakes), func(i int) string { return mistakes[i].name }, func(t *testing.T, i int) {
				c, _ := start(t)
				c.Gates.MinAccuracy = new(0.0) // a dropped match lowers the accuracy, which accuses no one
				o := runFile(t, rewrite(t, c, mistakes[i].text))
				exits[o.code].Add(1)
				if o.code == report.ExitFailed {
					t.Errorf("a correct server failed with this file:\n%s\n%s", mistakes[i].text, o.output)
				}
			})
			t.Logf("%d mistakes: %d were refused, %d passed, %d were inconclusive and %d failed", len(mistakes), exits[report.ExitUsage].Load(),
				exits[report.ExitPassed].Load(), exits[report.ExitInconclusive].Load(), exits[report.ExitFailed].Load())
		})
	}
}

// sampleOf returns every swap, and n of the other mistakes that would load at path.
func sampleOf(mistakes []mistake, path string, n int) []mistake {
	rand.New(rand.NewPCG(*mistakeSeed, 0)).Shuffle(len(mistakes), func(i, j int) { mistakes[i], mistakes[j] = mistakes[j], mistakes[i] })
	return slices.DeleteFunc(mistakes, func(m mistake) bool {
		if strings.HasPrefix(m.name, "swap") {
			return false
		}
		if _, err := apifile.Parse(path, []byte(m.text), func(string) (string, bool) { return "", false }); err != nil {
			return true
		}
		n--
		return n < 0
	})
}
