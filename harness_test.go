package flashjudge

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"flashjudge/dataset"
	"flashjudge/internal/sales"
	"flashjudge/reference"
	"flashjudge/report"
)

// shop is a small food sale on the reference.
type shop struct {
	data *dataset.Dataset
	url  string
}

var smallShop = dataset.Spec{Users: 2000, Foods: 10, Stock: 330}

func openShop(t *testing.T, faults ...string) *shop {
	t.Helper()
	return openShopOf(t, smallShop, faults...)
}

func openShopOf(t *testing.T, spec dataset.Spec, faults ...string) *shop {
	t.Helper()
	data := dataset.Generate(spec)
	return serveShop(t, data, data, faults...)
}

// openShortShop serves fewer units of each food than its dataset says.
func openShortShop(t *testing.T, short int) *shop {
	t.Helper()
	served := smallShop
	served.Stock -= short
	return serveShop(t, dataset.Generate(smallShop), dataset.Generate(served))
}

// serveShop gives the judge one dataset, and the server another.
func serveShop(t *testing.T, told, served *dataset.Dataset, faults ...string) *shop {
	t.Helper()
	cluster, err := sales.All[0].Reference.Start(t.Context(), reference.Options{Data: served, Faults: faults}, 1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return &shop{data: told, url: cluster.URLs[0]}
}

// exchange is a request to a server in front of the reference.
type exchange struct {
	http.ResponseWriter
	*http.Request
	body []byte
	// ask sends the request on to the reference.
	ask func() (status int, reply []byte)
}

func (e *exchange) is(method, path string) bool { return e.Method == method && e.URL.Path == path }

func (e *exchange) answer(status int, reply []byte) {
	e.WriteHeader(status)
	_, _ = e.ResponseWriter.Write(reply)
}

func (e *exchange) pass() { e.answer(e.ask()) }

// behind puts a server of the test's own in front of the shop.
func (s *shop) behind(t *testing.T, serve func(e *exchange)) *httptest.Server {
	t.Helper()
	origin := s.url
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e := &exchange{ResponseWriter: w, Request: r}
		var err error
		if e.body, err = io.ReadAll(r.Body); err != nil {
			return
		}
		e.ask = func() (int, []byte) {
			req, _ := http.NewRequest(r.Method, origin+r.URL.RequestURI(), bytes.NewReader(e.body))
			req.Header = r.Header
			resp, err := client.Do(req)
			if err != nil {
				return http.StatusBadGateway, nil
			}
			defer resp.Body.Close()
			reply, _ := io.ReadAll(resp.Body)
			return resp.StatusCode, reply
		}
		serve(e)
	}))
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
		client.CloseIdleConnections()
	})
	s.url = front.URL
	return front
}

// outcome is how a call ended, with its report or error as text.
type outcome struct {
	code   int
	output string
	dir    string
	*report.Report
}

func outcomeOf(t *testing.T, r *report.Report, err error) outcome {
	t.Helper()
	if err != nil {
		return outcome{code: report.ExitUsage, output: err.Error()}
	}
	var text strings.Builder
	if err := r.WriteText(&text); err != nil {
		t.Fatal(err)
	}
	return outcome{code: r.ExitCode(), output: text.String(), Report: r}
}

// judge runs c against the shop, with few buyers and a short wait for the lists.
func (s *shop) judge(ctx context.Context, t *testing.T, c Config) outcome {
	t.Helper()
	var progress strings.Builder
	c.Targets = strings.Split(s.url, ",")
	c.Data = s.data
	c.Concurrency = cmp.Or(c.Concurrency, 40)
	c.Settle = new(time.Second)
	c.Out = t.TempDir()
	c.Progress = cmp.Or[io.Writer](c.Progress, &progress)
	r, err := Run(ctx, c)
	o := outcomeOf(t, r, err)
	o.output += progress.String()
	o.dir = c.Out
	return o
}

// want checks the exit code, and looks for words in the output.
func (o outcome) want(t *testing.T, code int, words ...string) {
	t.Helper()
	if o.code != code || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(o.output, w) }) {
		t.Fatalf("want exit %d and %q, got exit %d and:\n%s", code, words, o.code, o.output)
	}
}
