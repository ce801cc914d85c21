// Shop is a small web shop to try the judge on. It keeps everything in memory.
//
//	go run ./examples/shop -racy
//	judge run --api examples/shop/shop.yaml --target http://127.0.0.1:8080
package main

import (
	"flag"
	"log"
	"net"
	"net/http"
	"time"

	"flashjudge/examples/shop/server"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	racy := flag.Bool("racy", false, "check the stock and take it in two steps, so that the shop oversells")
	payWithin := flag.Duration("pay-within", 15*time.Minute, "cancel an unpaid order after this `time`; shop.yaml must say the same")
	flag.Parse()

	var store server.Store = server.NewMemory()
	if *racy {
		store = server.Racy{Store: store}
	}
	shop := server.New(store)
	shop.PayWithin = *payWithin
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("The shop is at http://%s", listener.Addr())
	log.Fatal(http.Serve(listener, shop.Handler()))
}
