package seat

import (
	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/internal/wire"
)

func testedBy(op *history.Op) []*checker.Rule {
	switch {
	case op.Probe != 0:
	case op.Step == wire.Map:
		return []*checker.Rule{WrongMap}
	case op.Step == wire.Hold && op.OK():
		return []*checker.Rule{FalseTaken}
	case op.Step == wire.Hold:
		return []*checker.Rule{PartialHold}
	case op.Step == wire.Release && op.OK():
		return []*checker.Rule{StuckHold}
	case op.Step == wire.Order:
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
