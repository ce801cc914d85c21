package redisurl

import (
	"strings"
	"testing"
)

func TestParseKeepsPasswordAndDatabaseAndNeverRetries(t *testing.T) {
	o, err := Parse("redis://:a%2Fb@127.0.0.1:7000/3?max_retries=5")
	if err != nil || o.Password != "a/b" || o.SelectDB != 3 || !o.DisableRetry {
		t.Fatalf("got %+v, %v", o, err)
	}
}

func TestPartOfAPasswordIsNotTakenForTheHost(t *testing.T) {
	for _, raw := range []string{"redis://me:4711?x@127.0.0.1", "redis://me:4711#x@127.0.0.1", "redis://me:4711/x@127.0.0.1", "redis://:4711%@127.0.0.1"} {
		if _, err := Parse(raw); err == nil || strings.Contains(err.Error(), "4711") {
			t.Errorf("%s: got %v", raw, err)
		}
	}
}

func TestAnOptionThatWouldBeIgnoredIsRefused(t *testing.T) {
	for _, query := range []string{"ssl=true", "tls=true", "db=1;ssl=true"} {
		if _, err := Parse("redis://:4711@127.0.0.1?" + query); err == nil || strings.Contains(err.Error(), "4711") {
			t.Errorf("%s: got %v", query, err)
		}
	}
}
