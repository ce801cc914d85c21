package seat

import (
	"flashjudge/checker"
	"flashjudge/history"
)

// readsMap tells a request for one area's map from one for the list of areas.
func readsMap(op *history.Op) bool { return op.Kind == history.Browse && op.Item() != 0 }

func testedBy(op *history.Op) []*checker.Rule {
	switch {
	case op.Probe != 0:
	case readsMap(op):
		return []*checker.Rule{WrongMap}
	case op.Kind == history.Reserve && op.OK():
		return []*checker.Rule{FalseTaken}
	case op.Kind == history.Reserve:
		return []*checker.Rule{PartialHold}
	case op.Kind == history.Release && op.OK():
		return []*checker.Rule{StuckHold}
	case op.Kind == history.Order:
		return []*checker.Rule{BrokenHold}
	}
	return nil
}

// coverSoldTwice looks for holds that raced for one seat.
func (r *referee) coverSoldTwice() {
	var holds []*history.Op
	for _, s := range r.seats {
		holds = holds[:0]
		for _, tried := range s.possible.spans {
			if tried.hold.Probe == 0 {
				holds = append(holds, tried.hold)
			}
		}
		r.TestedIfRaced(holds, SoldTwice, HeldTwice)
	}
}
