// Entry is the plainest correct server of the food API, for a contestant to start from. It keeps the
// sale in the memory of one process, under one lock.
//
//	judge run --app examples/entry
package main

import (
	"bytes"
	"encoding/csv"
	"flag"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strconv"

	"flashjudge/examples/entry/server"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	data := flag.String("data", ".", "the `folder` with users.csv and foods.csv, as judge data writes them")
	primary := flag.String("primary", "", "the `address` of the node that keeps the sale, if there are several")
	flag.Parse()

	if *primary != "" && *primary != *address {
		log.Fatal(http.ListenAndServe(*address, proxyTo(*primary)))
	}
	var users []server.User
	for _, row := range readRows(filepath.Join(*data, "users.csv")) {
		users = append(users, server.User{ID: number(row[0]), Name: row[1], Password: row[2]})
	}
	var foods []server.Food
	for _, row := range readRows(filepath.Join(*data, "foods.csv")) {
		foods = append(foods, server.Food{ID: number(row[0]), Stock: number(row[1]), Price: number(row[2])})
	}
	log.Fatal(http.ListenAndServe(*address, server.New(users, foods).Handler()))
}

func proxyTo(address string) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 1000}
	return proxy
}

// readRows returns the rows of a CSV file of three columns, without its header.
func readRows(path string) [][]string {
	text, err := os.ReadFile(path)
	if err != nil {
		log.Fatal(err)
	}
	reader := csv.NewReader(bytes.NewReader(text))
	reader.FieldsPerRecord = 3
	rows, err := reader.ReadAll()
	if err != nil {
		log.Fatalf("%s: %v", path, err)
	}
	return rows[min(1, len(rows)):]
}

func number(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		log.Fatal(err)
	}
	return n
}
