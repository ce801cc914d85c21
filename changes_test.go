package flashjudge

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"flashjudge/internal/sales"
	"flashjudge/report"
)

// shopMode returns a Config for a mode of the example shop, and the text of its API file.
func shopMode(t *testing.T, mode string) (c Config, text string) {
	t.Helper()
	stop, err := startShopMode(t.Context(), &c, sales.Shop, mode)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	file, err := os.ReadFile(c.API)
	if err != nil {
		t.Fatal(err)
	}
	return c, string(file)
}

// rewrite replaces the text of a Config's API file.
func rewrite(t *testing.T, c Config, text string) Config {
	t.Helper()
	if err := os.WriteFile(c.API, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return c
}

// runSideBySide runs subtests that mostly wait, more at a time than -parallel allows.
func runSideBySide(t *testing.T, n int, name func(i int) string, test func(t *testing.T, i int)) {
	const atOnce = 10
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i := range n {
		group.Go(func() error {
			t.Run(name(i), func(t *testing.T) { test(t, i) })
			return nil
		})
	}
	_ = group.Wait() // none returns an error
}

var networkRuns = flag.Int("network-runs", 1, "how often to judge each shop whose payments and cancellations cross a faulty network")

// changeToxics lose the reply of a request that took effect, cut it short, or lose the request.
var changeToxics = []string{
	`{"name":"a","type":"reset_peer","stream":"downstream","toxicity":0.1,"attributes":{"timeout":0}}`,
	`{"name":"b","type":"limit_data","stream":"downstream","toxicity":0.1,"attributes":{"bytes":130}}`,
	`{"name":"c","type":"reset_peer","stream":"upstream","toxicity":0.1,"attributes":{"timeout":0}}`,
}

func TestLostPaymentsAndCancellationsAccuseNoOne(t *testing.T) {
	modes := []string{"expiring", "refunds", "cancelled-leave-list", "expiring-no-orders"}
	name := func(i int) string { return fmt.Sprint(modes[i%len(modes)], "/", i/len(modes)) }
	runSideBySide(t, len(modes)**networkRuns, name, func(t *testing.T, i int) {
		c, text := shopMode(t, modes[i%len(modes)])
		proxy := behindToxics(t, c.Targets[0], changeToxics)
		c = rewrite(t, c, strings.ReplaceAll(text, "post: /orders/", "post: "+proxy+"/orders/"))
		c.Gates.MinAccuracy = new(0.0)
		o := runFile(t, c)
		if o.code == report.ExitUsage { // validation may lose all its tries
			t.Log(o.output)
			return
		}
		// On a busy machine an order may expire before validation has used it, and the run then does without that step.
		lostNone := o.code == report.ExitPassed && (o.Step("pay").ErrorCount() == 0 || o.Step("cancel").ErrorCount() == 0)
		if len(o.Findings) > 0 || o.code == report.ExitFailed || lostNone {
			t.Errorf("want errors at pay and cancel, and no finding:\n%s", o.output)
		}
		t.Log("exit", o.code, o.Doubts)
	})
}

func TestTheSharesSetWhatBuyersDoWithTheirOrders(t *testing.T) {
	t.Parallel()
	c, _ := shopMode(t, "example")
	c.PayShare, c.CancelShare = new(0.5), new(0.3)
	o := runFile(t, c)
	o.want(t, report.ExitPassed, "--pay-share 50%; --cancel-share 30%")
	for step, want := range map[string]float64{"pay": 0.5, "cancel": 0.3} {
		if got := float64(o.Step(step).Requests) / float64(o.Rush.Orders); got < want-0.1 || got > want+0.1 {
			t.Errorf("%.2f of the orders got a %s, want about %v", got, step, want)
		}
	}
	if stock := o.Shop.Items[len(o.Shop.Items)-1].Stock; o.Rush.Orders <= int(stock) {
		t.Errorf("the rush sold its %d units in %d orders, so none was sold again", stock, o.Rush.Orders)
	}
	var page bytes.Buffer
	if err := o.Page().WriteHTML(&page); err != nil || !strings.Contains(page.String(), "held, unpaid") {
		t.Errorf("the page has no chart of the units: %v", err)
	}
}

func TestAFailingSequenceIsShrunk(t *testing.T) {
	t.Parallel()
	c, _ := shopMode(t, "refused-cancel-restocks")
	c.Seed = new(uint64(1))
	runFile(t, c).want(t, report.ExitFailed, ", A cancels, A cancels; then others buy what is left.", "on an item of 2 units, A buys ")
}

func TestAShopThatIsUsedUpOrRateLimitedMissesNoGate(t *testing.T) {
	for mode, want := range map[string]string{"minimal": "accuracy 100%", "rate-limit-200": "rate limit turned away"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			c, _ := shopMode(t, mode)
			runFile(t, c).want(t, report.ExitPassed, want)
		})
	}
}

func TestASecondRunOnAQueuedShopPasses(t *testing.T) {
	givenItems := strings.NewReplacer("\nnew_item:", "\nitems: [{id: sneakers}, {id: shirt}, {id: mug}]\nx-new_item:", "count: 2000", "count: 400")
	for name, edit := range map[string]*strings.Replacer{"with a list": strings.NewReplacer(), "with none": strings.NewReplacer("\norders:", "\nx-orders:")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, text := shopMode(t, "queued")
			c = rewrite(t, c, edit.Replace(givenItems.Replace(text)))
			for run := range 2 {
				if o := runFile(t, c); o.code == report.ExitFailed || o.Report != nil && len(o.Findings) > 0 {
					t.Fatalf("run %d:\n%s", run+1, o.output)
				}
			}
		})
	}
}
