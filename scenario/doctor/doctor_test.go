package doctor

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"flashjudge/capacity"
	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/reference"
	foodserver "flashjudge/reference/food"
	seatserver "flashjudge/reference/seat"
	"flashjudge/scenario"
	"flashjudge/scenario/checklist"
	"flashjudge/scenario/food"
	"flashjudge/scenario/seat"
)

type kind struct {
	server *reference.Scenario
	buyers *scenario.Scenario
	hold   time.Duration
}

var foodSale, seatSale = kind{foodserver.Scenario, food.Scenario, 0}, kind{seatserver.Scenario, seat.Scenario, time.Minute}

func (k kind) data(stock int) *dataset.Dataset {
	return dataset.Generate(dataset.Spec{Scenario: k.server.Name, Users: 200, Seats: 1000, Stock: stock})
}

func (k kind) serve(t *testing.T, nodes, stock int, faults ...string) []string {
	t.Helper()
	cluster, err := k.server.Start(t.Context(), reference.Options{Data: k.data(stock), Hold: k.hold, Faults: faults}, nodes)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster.URLs
}

// want examines the nodes, and holds all that is not ok to the lines given, as "status subject check".
func (k kind) want(t *testing.T, urls []string, want ...string) {
	t.Helper()
	run, err := scenario.NewRun(scenario.Config{Data: k.data(0), Scenario: k.buyers,
		Settings: history.Settings{Targets: urls, Concurrency: 20, Timeout: 20 * time.Second, Hold: k.hold}})
	if err != nil {
		t.Fatal(err)
	}
	lines, err := Examine(t.Context(), run, capacity.Demand{Buyers: 1, Within: time.Hour}, 0)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, l := range lines {
		if l.Level != checklist.OK && l.Subject != checklist.Machine {
			got = append(got, string(l.Level)+" "+l.Subject+" "+l.Name)
			t.Log(l)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	run.Recorder.Since(new(int), func(op *history.Op) {
		if op.Kind == history.Order {
			t.Error("an order was sent")
		}
	})
}

func poisoned(t *testing.T, url, toxic string) string {
	t.Helper()
	server := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(server, "node", "127.0.0.1:0", strings.TrimPrefix(url, "http://"))
	if err := proxy.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(proxy.Stop)
	if _, err := proxy.Toxics.AddToxicJson(strings.NewReader(toxic)); err != nil {
		t.Fatal(err)
	}
	return "http://" + proxy.Listen
}

func TestASlowNodeAndAThrottledOneAreToldApart(t *testing.T) {
	for check, toxic := range map[string]string{
		"round trip": `{"type": "latency", "attributes": {"latency": 60}}`,
		"throughput": `{"type": "bandwidth", "attributes": {"rate": 30}}`,
	} {
		t.Run(check, func(t *testing.T) {
			t.Parallel()
			urls := foodSale.serve(t, 3, 0)
			urls[1] = poisoned(t, urls[1], toxic)
			foodSale.want(t, urls, "warn "+urls[1]+" "+check)
		})
	}
}

func TestANodeWithItsOwnStateIsNamed(t *testing.T) {
	for basket, k := range map[string]kind{"carts": foodSale, "holds": seatSale} {
		t.Run(basket, func(t *testing.T) {
			t.Parallel()
			urls := append(k.serve(t, 1, 0), k.serve(t, 2, 0)...)
			k.want(t, urls, "fail "+urls[0]+" shared tokens", "fail "+urls[0]+" shared "+basket)
		})
	}
}

func TestHealthyNodesPassTwice(t *testing.T) {
	t.Parallel()
	urls := seatSale.serve(t, 3, 0)
	seatSale.want(t, urls)
	seatSale.want(t, urls)
}

func TestEachNodeHasItsOwnFaults(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	urls := slices.Concat(foodSale.serve(t, 1, 0, "no-keep-alive"), foodSale.serve(t, 1, 7), []string{other.URL})
	foodSale.want(t, urls, "warn "+urls[0]+" keep-alive", "fail "+urls[1]+" items", "fail "+urls[2]+" users",
		"fail all nodes same data", "fail all nodes shared tokens", "fail all nodes shared carts")
}

func TestLinksStandOutByOneCause(t *testing.T) {
	const ms = time.Millisecond
	healthy := link{roundTrip: ms / 10, transfer: ms / 20, loaded: ms, loadedTransfer: ms / 2, sent: 5000}
	for name, c := range map[string]struct {
		link link
		want faults
	}{
		"noisy":          {link{roundTrip: 3 * ms, transfer: ms, loaded: 8 * ms, loadedTransfer: 7 * ms, sent: 900, lost: 2}, faults{}},
		"far and uneven": {link{roundTrip: 30 * ms, transfer: 4 * ms, loaded: 40 * ms, loadedTransfer: 9 * ms, sent: 100}, faults{slow: true}},
		"a narrow port":  {link{roundTrip: ms, transfer: ms, loaded: 30 * ms, loadedTransfer: 28 * ms, sent: 900, lost: 30}, faults{narrow: true}},
		"lossy":          {link{roundTrip: ms / 10, loaded: ms, sent: 900, lost: 30}, faults{lossy: true}},
	} {
		if got := faultsOf([]link{healthy, c.link, healthy}); !slices.Equal(got, []faults{{}, c.want, {}}) {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestTheOddRouteIsTheMinority(t *testing.T) {
	near, rack, far, unknown, public := route{"private", 1}, route{"private", 3}, route{"private", 9}, route{"private", 0}, route{"public", 1}
	for _, odd := range []route{far, public} {
		if usual, found := usualRoute([]route{odd, near, rack, unknown}); !found || odd.like(usual) || !near.like(usual) || !rack.like(usual) {
			t.Errorf("beside %v, the usual route is %v (%v)", odd, usual, found)
		}
	}
	if usual, found := usualRoute([]route{near, public}); found {
		t.Errorf("of two that differ, %v is usual", usual)
	}
}

func TestAnyOneOfManyNodesCanBeTheStranger(t *testing.T) {
	nodes := []int{0, 1, 2, 3, 4, 5, 6, 7}
	for _, odd := range nodes {
		tried := crossings(nodes)
		for i, c := range tried {
			if tried[i].tested = true; c.to == odd { // the others take what it gives out
				tried[i].refusal = "401"
			}
		}
		if got := outliers(nodes, tried); !slices.Equal(got, []int{odd}) {
			t.Errorf("node %d refuses: %v are blamed", odd, got)
		}
	}
}

func TestBurstLevels(t *testing.T) {
	for want, b := range map[checklist.Level]burst{
		checklist.OK:   {asked: 1000, unsent: 500, median: time.Second, slowest: 2 * time.Second},
		checklist.Warn: {asked: 1000, median: time.Millisecond, slowest: 1020 * time.Millisecond},
		checklist.Fail: {asked: 1000, failed: 11},
	} {
		if got := b.line("node", 1000); got.Level != want {
			t.Errorf("want %s: %+v", want, got)
		}
	}
}
