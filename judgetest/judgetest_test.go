package judgetest

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"flashjudge"
	"flashjudge/checker"
	"flashjudge/dataset"
	shopserver "flashjudge/examples/shop/server"
	"flashjudge/internal/sales"
	"flashjudge/reference"
)

// recorder is a test whose log and failure are kept, and not reported.
type recorder struct {
	testing.TB
	log    strings.Builder
	failed bool
}

func (r *recorder) Log(args ...any) { fmt.Fprintln(&r.log, args...) }
func (r *recorder) Fail()           { r.failed = true }

// referenceHandler returns a function that builds a proxy to the scenario's reference server.
func referenceHandler(t *testing.T, sale *sales.Scenario, faults ...string) func(*dataset.Dataset) http.Handler {
	return func(data *dataset.Dataset) http.Handler {
		server, err := sale.Reference.Start(t.Context(), reference.Options{Data: data, Faults: faults}, 1)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Close)
		address, _ := url.Parse(server.URLs[0])
		proxy := httputil.NewSingleHostReverseProxy(address)
		proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 100}
		return proxy
	}
}

func TestACorrectHandlerPasses(t *testing.T) {
	t.Parallel()
	for _, sale := range sales.All {
		t.Run(sale.Name, func(t *testing.T) {
			t.Parallel()
			r := Run(t, flashjudge.Config{Scenario: sale.Name}, referenceHandler(t, sale))
			if r.Scenario != sale.Name || r.Rush.Orders == 0 {
				t.Errorf("the %s scenario had %d orders", r.Scenario, r.Rush.Orders)
			}
		})
	}
}

func TestABrokenHandlerFailsTheTestWithEvidence(t *testing.T) {
	t.Parallel()
	test := &recorder{TB: t}
	r := Run(test, flashjudge.Config{}, referenceHandler(t, sales.All[0], "oversell"))
	log := test.log.String()
	if !test.failed || r.Verdict != checker.Fail || !strings.Contains(log, "violation: oversold") || !strings.Contains(log, "POST /orders") {
		t.Errorf("failed is %v, with the verdict %s and the log:\n%s", test.failed, r.Verdict, log)
	}
}

func TestAHandlerIsJudgedByItsAPIFile(t *testing.T) {
	t.Parallel()
	c := flashjudge.Config{API: "../examples/shop/shop.yaml"}
	shopOn := func(store shopserver.Store) func(*dataset.Dataset) http.Handler {
		return func(*dataset.Dataset) http.Handler { return shopserver.New(store).Handler() }
	}
	if r := Run(t, c, shopOn(shopserver.NewMemory())); r.Rush.Orders == 0 {
		t.Error("the correct shop got no order")
	}
	test := &recorder{TB: t}
	Run(test, c, shopOn(shopserver.Racy{Store: shopserver.NewMemory()}))
	if !test.failed || !strings.Contains(test.log.String(), "violation: oversold") {
		t.Errorf("failed is %v, with the log:\n%s", test.failed, &test.log)
	}
}

func TestAHandlerThatNeverReturnsFailsTheTest(t *testing.T) {
	t.Parallel()
	test := &recorder{TB: t}
	Run(test, flashjudge.Config{Timeout: 100 * time.Millisecond}, func(*dataset.Dataset) http.Handler {
		return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	})
	if !test.failed {
		t.Errorf("the test passed:\n%s", &test.log)
	}
}

func TestAHandlerMayChangeItsDataset(t *testing.T) {
	t.Parallel()
	for _, sale := range sales.All {
		data := sale.GenerateSmall(1)
		hash := data.Hash()
		Run(&recorder{TB: t}, flashjudge.Config{Data: data}, func(own *dataset.Dataset) http.Handler {
			clear(own.Users)
			clear(own.Foods)
			for _, area := range own.Areas {
				clear(area.Seats)
			}
			return http.NotFoundHandler()
		})
		if data.Hash() != hash {
			t.Errorf("the judge's %s dataset was changed", sale.Name)
		}
	}
}

// The example is run in a module of its own, with the commands that the page gives.
func TestTheFirstExampleInTheDocsPasses(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(checkout, "docs", "library.md"))
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```go\r?\n(.*?)```.*?```sh\r?\n(.*?)```").FindSubmatch(page)
	if blocks == nil {
		t.Fatal("the page has no Go example followed by commands")
	}
	module := t.TempDir()
	if err := os.WriteFile(filepath.Join(module, "shop_test.go"), blocks[1], 0o600); err != nil {
		t.Fatal(err)
	}
	var output []byte
	for line := range strings.Lines("go mod init example.com/shop\n" + string(blocks[2])) {
		args := strings.Fields(line)
		for i := range args {
			args[i] = strings.ReplaceAll(args[i], "/path/to/checkout", checkout)
		}
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir = module
		cmd.Env = append(cmd.Environ(), "GOWORK=off")
		output, err = cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s%v:\n%s", line, err, output)
		}
	}
	if !strings.Contains(string(output), "PASS") || strings.Contains(string(output), "no tests to run") {
		t.Errorf("the last command ran no test:\n%s", output)
	}
}
