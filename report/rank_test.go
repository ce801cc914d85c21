package report

import (
	"encoding/csv"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"pgregory.net/rapid"

	"flashjudge/checker"
)

func entry(name string, verdict checker.Verdict, score int, accuracy float64) Entry {
	r := &Report{Verdict: verdict, Score: score, Accuracy: accuracy, Findings: []Finding{{Rule: "oversold", Severity: checker.Violation}}}
	return r.Entry("results/" + name + "/")
}

func TestTheTieRule(t *testing.T) {
	entries := []Entry{
		entry("b", checker.Pass, 990, 0.95), entry("a", checker.Pass, 1000, 0.9), entry("twin", checker.Pass, 995, 0.9),
		entry("c", checker.Pass, 989, 1), // within 10 of b, but not of the best
		entry("d", checker.Pass, 5, 0.5), entry("e", checker.Pass, 5, 0.5),
		entry("unsure", checker.Inconclusive, 5000, 1), entry("failed", checker.Fail, 9000, 1),
	}
	rapid.Check(t, func(t *rapid.T) {
		board, err := Rank(rapid.Permutation(entries).Draw(t, "order"))
		var got []string
		for _, e := range board {
			got = append(got, fmt.Sprint(e.Rank, " ", e.Name))
		}
		if want := []string{"1 b", "2 a", "3 twin", "4 c", "5 d", "5 e", "7 unsure", "8 failed"}; err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
		if last := board[len(board)-1]; last.Score != 0 || last.Why != "oversold" {
			t.Fatalf("the failed entry is %+v", last)
		}
	})
}

func TestAPacedRunIsNotRankedAgainstARush(t *testing.T) {
	paced := passing()
	paced.Settings.Pace = "100/s"
	if _, err := Rank([]Entry{passing().Entry("rush"), paced.Entry("paced")}); err == nil || !strings.Contains(err.Error(), "--rate 100/s") {
		t.Errorf("got %v", err)
	}
}

func TestTheLeaderboardGivesFoldersWaiversAndStrict(t *testing.T) {
	r := passing()
	r.Settings.Strict, r.Settings.Waive = true, []string{"cart-limit"}
	board, err := Rank([]Entry{r.Entry("north/results"), r.Entry("south/results")})
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{written(t, board.Page().WriteText), written(t, board.WriteCSV), written(t, board.WriteJSON)} {
		if !strings.Contains(text, "south/results") || !strings.Contains(text, "cart-limit") || !strings.Contains(text, "strict") {
			t.Errorf("something is missing from:\n%s", text)
		}
	}
}

func TestNoCSVCellIsAFormula(t *testing.T) {
	for name, want := range map[string]string{
		"=1+1": "'=1+1", " +1": "' +1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "\t=1": `\t=1`, "a\r\n=1": `a\r\n=1`,
		"a;=1": "a;'=1", `team-a, "b"`: `team-a, "b"`,
	} {
		rows, err := csv.NewReader(strings.NewReader(written(t, Leaderboard{{Name: name}}.WriteCSV))).ReadAll()
		if err != nil || len(rows) != 2 || rows[1][1] != want {
			t.Errorf("%q gave %q, %v; want %q", name, rows, err, want)
		}
	}
}

func TestRunsOnOtherNumbersOfNodesAreGrouped(t *testing.T) {
	two, one := passing(), passing()
	two.Settings.Targets, one.Settings.Targets = []string{"a", "b"}, []string{"a"}
	_, err := Rank([]Entry{two.Entry("x"), one.Entry("y"), two.Entry("z")})
	if err == nil || !strings.HasSuffix(err.Error(), "\n  with 2 nodes: \"x\" \"z\"\n  with 1 node: \"y\"") {
		t.Errorf("got %v", err)
	}
	if differences := one.Conditions().Differences(two.Conditions(), "the baseline"); differences != "" {
		t.Errorf("a baseline would be refused: %s", differences)
	}
}

func TestAMissedGateDoesNotReadAsAPass(t *testing.T) {
	for want, gate := range map[string]Gate{"gate missed": {Name: "min-score"}, "gate inconclusive": {Name: "min-score", Inconclusive: true}} {
		r := passing()
		r.Gates = []Gate{gate}
		if cells := r.Entry("x").row().Cells; !slices.Contains(cells, want) || slices.Contains(cells, "pass") {
			t.Errorf("got %q, want %q", cells, want)
		}
	}
}

func TestAnEntryLinksToItsReportAndNowhereElse(t *testing.T) {
	for folder, want := range map[string]string{
		"out/a": "./out/a", "../a": "./../a", "/out/a": "/out/a", "//example.com/a": "/example.com/a", `\\example.com`: `./\\example.com`,
		"javascript:alert(1)": "./javascript:alert(1)", "a b)|\"<#?%41&colon;\n": "./a b)|\"<#?%41&colon;\n",
	} {
		r := passing()
		r.Settings.Name = "](x) <b>"
		page := Leaderboard{r.Entry(folder)}.Page()
		var markdown strings.Builder
		if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(written(t, page.WriteMarkdown)), &markdown); err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{written(t, page.WriteHTML), markdown.String()} {
			links := regexp.MustCompile(`href="([^"]*)"`).FindAllStringSubmatch(text, -1)
			if len(links) != 1 {
				t.Fatalf("%q gave the links %q", folder, links)
			}
			if u, err := url.Parse(html.UnescapeString(links[0][1])); err != nil || u.Scheme+u.Host != "" || u.Path != want+"/report.html" {
				t.Errorf("%q gave %q (%v)", folder, links[0][1], err)
			}
		}
	}
}
