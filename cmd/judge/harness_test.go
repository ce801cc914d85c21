package main

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flashjudge/dataset"
	"flashjudge/internal/sales"
	"flashjudge/reference"
	"flashjudge/report"
)

// shop is a small food sale on the reference, with its dataset on disk.
type shop struct {
	data    *dataset.Dataset
	dataDir string
	url     string
}

func openShop(t *testing.T) *shop {
	t.Helper()
	return serveShop(t, dataset.Generate(dataset.Spec{Users: 2000, Foods: 10, Stock: 330}))
}

func serveShop(t *testing.T, data *dataset.Dataset, faults ...string) *shop {
	t.Helper()
	s := &shop{data: data, dataDir: filepath.Join(t.TempDir(), "data")}
	if err := data.Save(t.Context(), s.dataDir, false); err != nil {
		t.Fatal(err)
	}
	cluster, err := sales.All[0].Reference.Start(t.Context(), reference.Options{Data: data, Faults: faults}, 1)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	s.url = cluster.URLs[0]
	return s
}

// watch puts a proxy in front of the shop, which calls see before it passes a request on.
func (s *shop) watch(t *testing.T, see func(r *http.Request, body []byte)) *httptest.Server {
	t.Helper()
	origin, err := url.Parse(s.url)
	if err != nil {
		t.Fatal(err)
	}
	transport := &http.Transport{MaxIdleConnsPerHost: 100}
	proxy := httputil.NewSingleHostReverseProxy(origin)
	proxy.Transport = transport
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return
		}
		see(r, body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
		transport.CloseIdleConnections()
	})
	s.url = front.URL
	return front
}

// outcome is how `judge run` ended.
type outcome struct {
	code   int
	output string
	dir    string
	*report.Report
}

func (s *shop) judge(ctx context.Context, t *testing.T, flags ...string) outcome {
	t.Helper()
	var out, errs strings.Builder
	o := outcome{dir: t.TempDir()}
	args := append([]string{"run", "--target", s.url, "--data", s.dataDir, "--out", o.dir, "--concurrency", "40", "--settle", "1s", "--verbose"}, flags...)
	o.code = execute(ctx, &out, &errs, args)
	o.output = out.String() + errs.String()
	if o.code != report.ExitUsage {
		o.Report = loadedReport(t, o.dir)
	}
	return o
}

// want checks the exit code, and looks for words in the output.
func (o outcome) want(t *testing.T, code int, words ...string) {
	t.Helper()
	if o.code != code || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(o.output, w) }) {
		t.Fatalf("want exit %d and %q, got exit %d and:\n%s", code, words, o.code, o.output)
	}
}
