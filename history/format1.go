package history

import (
	"encoding/json"
	"fmt"
)

// Format 1 had no API in its header. It numbered the steps and refusals of all the built-in APIs in
// shared tables, and stored a request's refusal and its error in separate fields. This file converts it.

// format1Steps gives each step's kind, and its position among its API's steps of that kind.
var format1Steps = []struct {
	kind     Kind
	position int
}{
	{Login, 0}, {Browse, 0}, {Reserve, 0}, {Amend, 0}, {Browse, 0}, {Browse, 1}, {Reserve, 0}, {Release, 0},
	{Order, 0}, {ListOwn, 0}, {ListAll, 0},
}

var format1Refusals = []Reason{
	0, EmptyBody, MalformedBody, InvalidToken, WrongPassword, OverLimit,
	NotOwner, TooManyUnits, SoldOut, UnknownReservation, UnknownItem,
	UnknownGroup, SoldOut, UnknownItem, TooManyUnits, UnknownReservation, NotOwner, Expired,
}

// format1Reason returns ReasonCount, which no valid op has, for numbers that format 1 did not define.
func format1Reason(refusal, failure uint8) Reason {
	switch {
	case int(refusal) >= len(format1Refusals) || failure > uint8(Compressed-firstError)+1:
		return ReasonCount
	case failure != 0:
		return firstError + Reason(failure-1)
	}
	return format1Refusals[refusal]
}

// UnmarshalJSON reads an op from a header of either format.
func (o *Op) UnmarshalJSON(text []byte) error {
	type plainOp Op
	var stored struct {
		plainOp
		Ref              *uint16 // only format 1 has it
		Refusal, Failure uint8
	}
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	*o = Op(stored.plainOp)
	if stored.Ref != nil {
		o.Purchase = *stored.Ref
		o.Reason = format1Reason(stored.Refusal, stored.Failure)
	}
	return nil
}

// convertFormat1 gives the history its scenario's API, and renumbers the steps to match.
func (h *History) convertFormat1(builtIn map[string]*API) error {
	h.API = builtIn[h.Settings.Scenario]
	if h.API == nil {
		return fmt.Errorf("the history is of the scenario %q, which this judge does not have", h.Settings.Scenario)
	}
	var renumbered [256]Step
	for old := range renumbered {
		renumbered[old] = MaxSteps // not valid
	}
	for old, step := range format1Steps {
		if steps := h.API.Steps(step.kind); step.position < len(steps) {
			renumbered[old] = steps[step.position]
		}
	}
	h.eachOp(0, func(o *Op) { o.Step = renumbered[o.Step] })
	return nil
}
