package flashjudge

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"flashjudge/dataset"
	"flashjudge/engine"
	"flashjudge/report"
)

func TestNothingListeningIsASetUpError(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	s.behind(t, (*exchange).pass).Close()
	s.judge(t.Context(), t, Config{Wait: new(200 * time.Millisecond)}).want(t, report.ExitUsage, "nothing is listening", "--wait")
}

func TestOtherDataIsASetUpError(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*dataset.Dataset){
		"cannot log in":       func(d *dataset.Dataset) { d.Users[len(d.Users)-1].Password = "other" },
		"food 3 costs":        func(d *dataset.Dataset) { d.Foods[2].Price++ },
		"food 3 has a stock":  func(d *dataset.Dataset) { d.Foods[2].Stock++ },
		"food 4 has a stock":  func(d *dataset.Dataset) { d.Foods[3].Stock-- },
		"food 10 is not in":   func(d *dataset.Dataset) { d.Foods = d.Foods[:9] },
		"food 11 is missing.": func(d *dataset.Dataset) { d.Foods = append(d.Foods, dataset.Food{ID: 11, Stock: 1, Price: 1}) },
	} {
		s := openShop(t)
		other := dataset.Generate(dataset.Spec{Users: len(s.data.Users), Foods: len(s.data.Foods), Stock: int(s.data.Foods[0].Stock)})
		change(other)
		s.data = other
		s.judge(t.Context(), t, Config{}).want(t, report.ExitUsage, want, "--data")
	}
}

func TestPreflightWaitsAndAUsedTargetIsRefused(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	var requests atomic.Int32
	s.behind(t, func(e *exchange) {
		path, based := strings.CutPrefix(e.URL.Path, "/api")
		e.URL.Path, e.URL.RawPath = path, ""
		if requests.Add(1) <= 5 || !based {
			e.answer(http.StatusServiceUnavailable, nil)
		} else {
			e.pass()
		}
	})
	s.url += "/api/"
	s.judge(t.Context(), t, Config{Timeout: 20 * time.Second}).want(t, report.ExitPassed)
	s.judge(t.Context(), t, Config{}).want(t, report.ExitUsage, "already has orders", "restart the server")
}

func TestUntrustedCertificateIsASetUpError(t *testing.T) {
	t.Parallel()
	s := openShop(t)
	secure := httptest.NewTLSServer(s.behind(t, (*exchange).pass).Config.Handler)
	defer secure.Close()
	s.url = secure.URL
	s.judge(t.Context(), t, Config{}).want(t, report.ExitUsage, "TLS handshake failed", "--ca")
	s.judge(t.Context(), t, Config{Access: engine.Access{Insecure: true}, ReuseConnections: true, Timeout: 60 * time.Second}).want(t, report.ExitPassed)
}
