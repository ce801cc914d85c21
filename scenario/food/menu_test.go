package food

import (
	"bytes"
	"strings"
	"testing"

	"flashjudge/dataset"
	"flashjudge/history"
	"flashjudge/scenario"
)

const rightMenu = `[{"id":1,"price":5,"stock":10}, {"stock": -2 ,"note":"stock","price":7,"id":3}]`

func menuSale(t testing.TB) (*sale, *buyer) {
	t.Helper()
	var s *sale
	stage, err := scenario.NewStage(scenario.Setup{
		Settings: history.Settings{Targets: []string{"http://unused"}},
		Goods:    dataset.Goods{Foods: []dataset.Food{{ID: 1, Stock: 10, Price: 5}, {ID: 3, Stock: 200, Price: 7}}},
	}, func(stage *scenario.Stage) scenario.Sale {
		s = New(stage).(*sale)
		return s
	})
	if err != nil {
		t.Fatal(err)
	}
	return s, stage.Visitor(dataset.User{}, 0)
}

func TestMenusAreHeldToTheDataset(t *testing.T) {
	s, b := menuSale(t)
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
		// The right one goes first, so that the other meets its stencil.
		if err := s.acceptMenu(b, 0, []byte(rightMenu)); err != nil {
			t.Fatal(err)
		}
		err := s.acceptMenu(b, 0, []byte(strings.Replace(rightMenu, change[0], change[1], 1)))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", change, err, want)
		}
	}
	if !s.menus[0].Load().fits([]byte(strings.Replace(rightMenu, "-2", "42", 1))) {
		t.Error("a menu with other stock had to be parsed again")
	}
}

func FuzzStencilPassesOnlyWhatTheParserWould(f *testing.F) {
	s, b := menuSale(f)
	if err := s.acceptMenu(b, 0, []byte(rightMenu)); err != nil {
		f.Fatal(err)
	}
	for _, stock := range []string{"0", "200", "201", "007", "", "99999999999999999999"} {
		f.Add(bytes.Replace([]byte(rightMenu), []byte("-2"), []byte(stock), 1))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if _, _, err := s.parseMenu(b, body); err != nil && s.menus[0].Load().fits(body) {
			t.Fatalf("%q fits, though: %v", body, err)
		}
	})
}
