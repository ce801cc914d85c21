package audit

import "testing"

func TestAListNeedsOneOrderOfEachUser(t *testing.T) {
	acks := []ack{{1, 10}, {2, 20}, {2, 21}, {3, 30}}
	for _, c := range []struct {
		listed []uint64
		want   bool
	}{
		{[]uint64{10, 20, 21, 30}, true},
		{[]uint64{10, 20, 30}, true},
		{[]uint64{10, 21, 30}, true},
		{[]uint64{10, 30}, false},
		{[]uint64{10, 20, 21}, false},
		{[]uint64{20, 21, 30}, false},
	} {
		if got := hasOneOfEachUser(c.listed, acks); got != c.want {
			t.Errorf("%v gave %v", c.listed, got)
		}
	}
}
