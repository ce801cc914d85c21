package pace

import (
	"slices"
	"testing"
	"time"
)

func TestSchedulesFollowTheRate(t *testing.T) {
	for text, want := range map[string][4]int{ // buyers due by 1, 2, 5 and 10 seconds
		"10/s":            {10, 20, 50, 100},
		"2000":            {2000, 4000, 10000, 20000},
		"3333/s":          {3333, 6666, 16665, 33330},
		"120/m":           {2, 4, 10, 20},
		"ramp:1-2001/s":   {101, 402, 2505, 10010},
		"ramp:1000-100/s": {955, 1820, 3875, 5500},
		"spike:50/s":      {6000, 6050, 6200, 6450},
		"spike:50/s:10x":  {500, 550, 700, 950},
	} {
		p, err := Parse(text, 10*time.Second)
		if err != nil {
			t.Fatal(err)
		}
		due, _ := p.Schedule(1 << 20)
		for i, by := range []int{1, 2, 5, 10} {
			if got, _ := slices.BinarySearch(due, time.Duration(by)*time.Second+1); got < want[i]-1 || got > want[i]+1 {
				t.Errorf("%s: %d due by %d s, want %d", text, got, by, want[i])
			}
		}
		if short, need := p.Schedule(5); short != nil || need < len(due) || need > len(due)+3 {
			t.Errorf("%s: with 5 users it asks for %d, and has %d", text, need, len(due))
		}
	}
}

func TestBadRatesAreRefused(t *testing.T) {
	for _, text := range []string{"", "0/s", "-5/s", "5/d", "fast", "ramp:5/s", "ramp:0-5/s", "5/s:3x", "spike:5/s:0x", "999999999/s"} {
		if _, err := Parse(text, time.Second); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("spike:7/m:3x")
	f.Add("ramp:900-1/h")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := Parse(text, 2*time.Second)
		if err != nil {
			return
		}
		if due, _ := p.Schedule(1000); !slices.IsSorted(due) || len(due) > 0 && (due[0] < 0 || due[len(due)-1] > 2*time.Second) {
			t.Fatalf("%q: %v", text, due)
		}
	})
}
