package seat

import (
	"testing"

	seatapi "flashjudge/api/seat"
	"flashjudge/checker"
	"flashjudge/checker/checkertest"
	"flashjudge/dataset"
)

var catalog = dataset.Catalog{Areas: []dataset.Area{{ID: 1, Price: checkertest.Price,
	Seats: []dataset.Seat{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 4}, {ID: 5}}}}}

// Holds last a second, give or take 250 ms. On a map, 0 is available, 1 held and 2 sold.

func TestFaults(t *testing.T) {
	checkertest.Table(t, Sale, seatapi.API, catalog, [][3]string{
		{"two buy one seat", "2 hold#1 1; 2 order#1 =A; wait 2s; 3 hold#1 1 2; 3 order#1 =B; list 2:A:1 3:B:1,2", "seat-sold-twice seat-held-twice"},
		{"two unknown orders list one seat", "2 hold#1 1; 2 order#1 timeout; 3 hold#1 1; 3 order#1 timeout; list 2:A:1 3:B:1", "seat-sold-twice"},
		{"one hold ordered twice", "races; 2 hold#1 1; 2 order#1 =A; & 2 order#1 =B; list 2:A:1 2:B:1", "double-order"},
		{"two hold one seat", "2 hold#1 1 2; & 3 hold#1 2 3", "seat-held-twice"},
		{"a release frees a sold seat", "exploration; 2 hold#1 1; 2 order#1 =A; 2 release#1; 2 hold#2 1", "seat-held-twice"},
		{"a released hold is ordered", "2 hold#1 1; 2 release#1; 2 order#1 =A; list 2:A:1", "api"},
		{"a seat is missing from the order", "2 hold#1 1 2; 2 order#1 =A; 3 map 2 2; list 2:A:1", "wrong-order"},

		{"a free seat is taken", "2 hold#1 1 SEAT_TAKEN", "false-taken"},
		{"a request that was never sent explains nothing", "2 hold#1 1 unsent; 3 hold#1 1 SEAT_TAKEN", "false-taken"},
		{"a false refusal in the rush, whose cause is unclear", "2 hold#1 1; 2 release#1; 3 hold#1 1 SEAT_TAKEN", "false-taken"},
		{"a released seat stays taken", "checks; 2 hold#1 1; 2 release#1; 3 hold#1 1 SEAT_TAKEN; failed", "stuck-hold"},
		{"a hold never expires", "races; 2 hold#1 1; wait 1300ms; 3 hold#1 1 SEAT_TAKEN", "stuck-hold"},
		{"a refused hold keeps a seat", "races; 2 hold#1 1; 3 hold#1 1 2 SEAT_TAKEN; 4 hold#1 2 SEAT_TAKEN", "partial-hold"},
		{"and keeps one that was once held", "races; 2 hold#1 2; 2 release#1; 2 hold#2 1; 3 hold#1 1 2 SEAT_TAKEN; 4 hold#1 2 SEAT_TAKEN", "partial-hold"},
		{"a stuck seat accounts for the refusals and the map that follow", `checks; 2 hold#1 1; 2 release#1; 3 hold#1 1 SEAT_TAKEN
			rush; 4 hold#1 1 2 SEAT_TAKEN; races; 5 hold#1 1 SEAT_TAKEN; wait 1s; 5 map 1 1`, "stuck-hold"},
		{"but not for a seat that no one touched", "checks; 2 hold#1 1; 2 release#1; 3 hold#1 1 SEAT_TAKEN; 4 hold#1 5 SEAT_TAKEN", "false-taken stuck-hold"},
		{"a server that refuses when busy is not also stuck", "races; 2 hold#1 1; 2 release#1; 3 hold#1 1 SEAT_TAKEN; & 4 hold#1 5 SEAT_TAKEN", "false-taken"},

		{"a hold ends early", "2 hold#1 1; wait 700ms; 2 order#1 HOLD_EXPIRED", "broken-hold"},
		{"a hold is lost, and a map was too", "2 map timeout; 2 hold#1 1; 2 order#1 HOLD_NOT_FOUND", "broken-hold"},
		{"a live hold cannot be released", "2 hold#1 1; 2 release#1 HOLD_NOT_FOUND", "false-refusal"},
		{"a live hold is mistaken for another user's", "2 hold#1 1; 2 order#1 NOT_AUTHORIZED_TO_ACCESS_HOLD", "false-refusal"},

		{"a map does not decode", "2 map 1 garbled", "wrong-map"},
		{"a held seat is shown sold", "2 hold#1 1; 3 map 1 2; 2 order#1 =A", "wrong-map"},
		{"a sold seat stays available", "2 hold#1 1; 2 order#1 =A; wait 1s; 3 map 1 0", "wrong-map"},
		{"even if a worker was lost", "partial; 2 hold#1 1; 2 order#1 =A; wait 1s; 3 map 1 0", "wrong-map"},
		{"a released seat stays held", "2 hold#1 1; 2 release#1; wait 1s; 3 map 1 1", "wrong-map"},
	})
}

func TestValidVariants(t *testing.T) {
	checkertest.Table(t, Sale, seatapi.API, catalog, [][3]string{
		{"a hold expires early, within the grace", "2 hold#1 1; wait 760ms; 3 hold#1 1; 2 order#1 HOLD_EXPIRED", ""},
		{"or late", "2 hold#1 1; wait 1240ms; 3 hold#1 1 SEAT_TAKEN", ""},
		{"a seat is free before its release is answered", "2 hold#1 1; 2 release#1; & 3 hold#1 1", ""},
		{"an unknown release may or may not have freed it", "2 hold#1 1; 2 release#1 timeout; 3 hold#1 1 SEAT_TAKEN; 4 hold#1 1", ""},
		{"an unknown hold may land at any time", "2 hold#1 1 timeout; wait 5s; 3 hold#1 1 SEAT_TAKEN", ""},
		{"and end its user's later hold", "2 hold#1 1 timeout; 2 hold#2 2; 3 hold#1 2; 2 order#2 HOLD_NOT_FOUND", ""},
		{"an unknown order may have the seat", "2 hold#1 1; 2 order#1 timeout; wait 5s; 3 hold#1 1 SEAT_TAKEN; 3 map 1 2; list", ""},
		{"attempts that overlap refuse each other", "2 hold#1 1 2 SEAT_TAKEN; & 3 hold#1 2 1 SEAT_TAKEN", ""},
		{"a seat named twice is listed once, or refused", "exploration; 2 hold#1 1 1; 2 order#1 =A; 3 hold#1 2 2 SEAT_TAKEN; list 2:A:1", ""},
		{"an old hold's seat is now another's", "races; 2 hold#1 1; wait 2s; 3 hold#1 1; 2 release#1 NOT_AUTHORIZED_TO_ACCESS_HOLD", ""},
		{"an odd body may hold any seat", "exploration; 2 hold#1 3 odd; 3 hold#1 1 SEAT_TAKEN", ""},
		{"clocks differ", "skew 20ms; 2 hold#1 1; 3 hold#1 1; 2 release#1; 4 hold#1 2 SEAT_TAKEN; 5 hold#1 2", ""},
		{"a lost worker may have any seat", "partial; 2 hold#1 1 SEAT_TAKEN; 2 map 2 2; 2 map 3 1", ""},
		{"a map lags", "2 hold#1 1; 2 order#1 =A; wait 400ms; 3 map 1 0; 3 map 1 1", ""},
	})
}

func TestEvidenceShowsWhatWentBeforeARefusal(t *testing.T) {
	for script, want := range map[string]string{
		"races; 2 hold#1 1; wait 2s; 3 hold#1 1 SEAT_TAKEN; 2 release#1": `stuck-hold: Seat 1 was still taken after user 2's hold had expired.
  2 POST /holds {"seat_ids":[1]} → {hold 1}: 200
  3 POST /holds {"seat_ids":[1]}: 409 SEAT_TAKEN
`,
		"checks; 2 hold#1 1; 3 hold#1 1 2 SEAT_TAKEN; 4 hold#1 2 SEAT_TAKEN; 2 release#1": `partial-hold: Seat 2 was left taken by a hold that user 3 was refused.
  2 POST /holds {"seat_ids":[1]} → {hold 1}: 200
  3 POST /holds {"seat_ids":[1,2]}: 409 SEAT_TAKEN
  4 POST /holds {"seat_ids":[2]}: 409 SEAT_TAKEN
`,
	} {
		if got := checkertest.Explain(checker.CheckPartOfRun(checkertest.New(seatapi.API, catalog).Play(script).History, Sale)); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestAccuracy(t *testing.T) {
	for script, right := range map[string]int{
		"2 hold#1 1; 2 order#1 =A; 3 hold#1 1 SEAT_TAKEN; list 2:A:1":   2,
		"2 hold#1 1; 2 release#1; 3 hold#1 1; list":                     2,
		"2 hold#1 1 timeout; 3 hold#1 2; 3 order#1 timeout; list 3:A:2": 0,
		"2 hold#1 1 SEAT_TAKEN; 2 hold#2 2 SEAT_TAKEN; 3 map; list":     1,
	} {
		if r := checker.CheckPartOfRun(checkertest.New(seatapi.API, catalog).Play(script).History, Sale); r.Buyers != 2 || r.Right != right {
			t.Errorf("%s: %d of %d buyers were right, want %d of 2", script, r.Right, r.Buyers, right)
		}
	}
}
