package server_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"flashjudge"
	"flashjudge/dataset"
	"flashjudge/examples"
	"flashjudge/examples/shop/server"
	"flashjudge/judgetest"
)

// TestJudge is the only test that `go run ./mutate` gives this package.
func TestJudge(t *testing.T) {
	const payWithin = 2 * time.Second
	for _, file := range []struct {
		name, text string
		payWithin  time.Duration
	}{
		{"shop.yaml", strings.Replace(examples.ShopFile, "pay_within: 15m", "pay_within: "+payWithin.String(), 1), payWithin},
		{"voucher.yaml", examples.VoucherFile, 0},
	} {
		t.Run(file.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), file.name)
			if err := os.WriteFile(path, []byte(file.text), 0o600); err != nil {
				t.Fatal(err)
			}
			judgetest.Run(t, flashjudge.Config{API: path, Strict: true}, func(*dataset.Dataset) http.Handler {
				shop := server.New(server.NewMemory())
				shop.PayWithin = file.payWithin
				return shop.Handler()
			})
		})
	}
}
