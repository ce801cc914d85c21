package main

import (
	"strings"
	"testing"
)

func TestDataGeneratesConvertsAndRefuses(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, step := range []struct {
		args string
		code int
		want string
	}{
		{"--users 500 --to csv", exitPassed, "Wrote 500 users and 1,000 units of 100 foods"},
		{"--users 9 --foods 1 --stock 7 --to csv", exitUsage, "users.csv already holds data; add --force"},
		{"--data csv --to dump.sql", exitPassed, "Wrote 500 users"},
		{"--users 9 --foods 1 --stock 7 --to csv --force", exitPassed, "9 users and 7 units of 1 food "},
		{"--data dump.sql", exitPassed, "dump.sql holds 500 users and 1,000 units"},
		{"--scenario seat --users 9 --seats 1500 --to venue", exitPassed, "1,500 seats in 2 areas"},
		{"--data venue", exitUsage, "venue has no foods.csv"},
		{"--data csv/users.csv", exitUsage, "give the folder"},
		{"--data absent", exitUsage, "absent does not exist"},
		{"--users 5", exitUsage, "--to"},
		{"--data= --to x", exitUsage, "--data is empty"},
		{"--to x.csv", exitUsage, "give a folder"},
		{"--stock 0 --to x", exitUsage, "--stock must be at least 1"},
		{"--users 10000001 --to x", exitUsage, "users must be from 1 to 10000000"},
		{"--seats 5 --to x", exitUsage, "--seats needs --scenario seat"},
		{"--scenario tea --to x", exitUsage, `no scenario "tea"`},
		{"--data csv --seed 1 --to x", exitUsage, "leave one out"},
	} {
		var out strings.Builder
		code := dispatch(t.Context(), streams{&out, &out}, strings.Fields("data "+step.args))
		if code != step.code || !strings.Contains(out.String(), step.want) {
			t.Errorf("judge data %s: exit %d, %q; want %d, %q", step.args, code, &out, step.code, step.want)
		}
	}
}
