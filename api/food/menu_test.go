package food

import (
	"bytes"
	"cmp"
	"net/http"
	"strings"
	"testing"

	"flashjudge/api"
	"flashjudge/dataset"
	"flashjudge/engine"
)

const rightMenu = `[{"id":1,"price":5,"stock":10}, {"stock": -2 ,"note":"stock","price":7,"id":3}]`

func menuSession() *session {
	foods := []dataset.Food{{ID: 1, Stock: 10, Price: 5}, {ID: 3, Stock: 200, Price: 7}}
	return NewDriver(api.Options{Catalog: dataset.Catalog{Foods: foods}, Nodes: 1}).NewSession().(*session)
}

func (s *session) checkMenu(body string) error {
	result := s.Result(&api.Call{Step: Foods}, &engine.Reply{Status: http.StatusOK, Body: []byte(body)})
	return cmp.Or(result.Err, result.Mismatch)
}

func TestMenusAreComparedWithTheDataset(t *testing.T) {
	s := menuSession()
	for change, want := range map[[2]string]string{
		{"-2", "199"}:                          "",
		{"-2", "201"}:                          "food 3 has a stock of 201",
		{"-2", "1.5"}:                          `"stock": expected an integer`,
		{"-2", `"1"`}:                          `"stock": expected an integer`,
		{`"price":5`, `"price":6`}:             "food 1 costs 6, not 5",
		{`"id":3`, `"id":2`}:                   "food 2 is not in the dataset",
		{`7,"id":3`, `5,"id":1`}:               "food 1 is listed twice",
		{`{"id":1,"price":5,"stock":10},`, ""}: "food 1 is missing",
	} {
		// The right one goes first, so that the other is compared with its template.
		if err := s.checkMenu(rightMenu); err != nil {
			t.Fatal(err)
		}
		err := s.checkMenu(strings.Replace(rightMenu, change[0], change[1], 1))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", change, err, want)
		}
	}
	if !s.driver.menus[0].Load().fits([]byte(strings.Replace(rightMenu, "-2", "42", 1))) {
		t.Error("a menu with other stock had to be parsed again")
	}
}

func FuzzTemplatePassesOnlyWhatTheParserWould(f *testing.F) {
	s := menuSession()
	if err := s.checkMenu(rightMenu); err != nil {
		f.Fatal(err)
	}
	for _, stock := range []string{"0", "200", "201", "007", "", "99999999999999999999"} {
		f.Add(bytes.Replace([]byte(rightMenu), []byte("-2"), []byte(stock), 1))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		result, _ := s.parseMenu(body)
		if err := cmp.Or(result.Err, result.Mismatch); err != nil && s.driver.menus[0].Load().fits(body) {
			t.Fatalf("%q fits, though: %v", body, err)
		}
	})
}
