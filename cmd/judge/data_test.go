package main

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"flashjudge/dataset"
	"flashjudge/report"
)

func TestDataGeneratesConvertsAndRefuses(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, step := range []struct {
		args string
		code int
		want string
	}{
		{"--users 500 --to csv", report.ExitPassed, "Wrote 500 users and 1,000 units of 100 foods"},
		{"--users 9 --foods 1 --stock 7 --to csv", report.ExitUsage, "users.csv already holds data; add --force"},
		{"--data csv --to dump.sql", report.ExitPassed, "Wrote 500 users"},
		{"--users 9 --foods 1 --stock 7 --to csv --force", report.ExitPassed, "9 users and 7 units of 1 food "},
		{"--data dump.sql", report.ExitPassed, "dump.sql holds 500 users and 1,000 units"},
		{"--scenario seat --users 9 --seats 1500 --to venue", report.ExitPassed, "1,500 seats in 2 areas"},
		{"--data venue", report.ExitUsage, "venue has no foods.csv"},
		{"--data csv/users.csv", report.ExitUsage, "give the folder"},
		{"--data absent", report.ExitUsage, "absent does not exist"},
		{"--users 5", report.ExitUsage, "--to"},
		{"--data= --to x", report.ExitUsage, "--data is empty"},
		{"--to x.csv", report.ExitUsage, "give a folder"},
		{"--stock 0 --to x", report.ExitUsage, "--stock must be at least 1"},
		{"--users 10000001 --to x", report.ExitUsage, "users must be from 1 to 10000000"},
		{"--seats 5 --to x", report.ExitUsage, "--seats needs --scenario seat"},
		{"--scenario tea --to x", report.ExitUsage, `no scenario "tea"`},
		{"--data csv --seed 1 --to x", report.ExitUsage, "leave one out"},
	} {
		var out strings.Builder
		code := execute(t.Context(), &out, &out, strings.Fields("data "+step.args))
		if code != step.code || !strings.Contains(out.String(), step.want) {
			t.Errorf("judge data %s: exit %d, %q; want %d, %q", step.args, code, &out, step.code, step.want)
		}
	}
}

func TestADatasetThatCannotSellOutIsRefusedWithOneThatCan(t *testing.T) {
	t.Parallel()
	s := serveShop(t, dataset.Generate(dataset.Spec{Users: 2000, Foods: 10, Stock: 10000}), "oversell")
	var requests atomic.Int32
	s.watch(t, func(*http.Request, []byte) { requests.Add(1) })
	o := s.judge(t.Context(), t, "--strict")
	o.want(t, report.ExitUsage, "overselling cannot be tested")
	if requests.Load() > 0 {
		t.Errorf("%d requests were sent first", requests.Load())
	}

	suggested := regexp.MustCompile("`judge (data .*) --to DIR`").FindStringSubmatch(o.output)
	if suggested == nil {
		t.Fatalf("no dataset is suggested:\n%s", o.output)
	}
	data := filepath.Join(t.TempDir(), "data")
	printed(t, append(strings.Fields(suggested[1]), "--to", data)...)
	better, err := dataset.Open(t.Context(), data, "food")
	if err != nil {
		t.Fatal(err)
	}
	serveShop(t, better, "oversell").judge(t.Context(), t).want(t, report.ExitFailed, "violation: oversold")
}
