package report

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"flashjudge/history"
)

// WriteVegeta writes every request of the run in vegeta's binary encoding. Each phase is an attack,
// and within the rush each step, so that `vegeta plot` draws them separately.
func WriteVegeta(w io.Writer, h *history.History) error {
	// `vegeta plot` needs each attack's results in order of time, and numbered from 0.
	type entry struct {
		due time.Duration
		op  *history.Op
	}
	entries := make([]entry, len(h.Ops))
	for i := range h.Ops {
		op := &h.Ops[i]
		entries[i] = entry{op.End - op.Latency(), op}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.due, b.due) })

	buffered := bufio.NewWriterSize(w, 64<<10)
	encoder := vegeta.NewEncoder(buffered)
	next := map[string]uint64{}
	// Results of one phase, step and node share their strings, which saves millions of allocations.
	results := map[[3]uint8]*vegeta.Result{}
	for _, e := range entries {
		op := e.op
		key := [3]uint8{uint8(op.Phase), uint8(op.Step), op.Node}
		r := results[key]
		if r == nil {
			r = resultLike(h, op)
			results[key] = r
		}
		r.Seq = next[r.Attack]
		r.Timestamp, r.Latency = h.Began.Add(e.due), op.Latency()
		r.Code, r.Error = op.Status, when(!op.Answered(), op.Reason.String())
		r.BytesOut, r.BytesIn = uint64(op.BytesOut), uint64(op.BytesIn)
		next[r.Attack]++
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// resultLike returns what all requests of the op's phase, step and node have in common.
func resultLike(h *history.History, op *history.Op) *vegeta.Result {
	endpoint := h.API.Endpoint(op.Step)
	attack := op.Phase.String() + when(op.Phase == history.Rush, " "+endpoint.Name)
	return &vegeta.Result{Attack: attack, Method: endpoint.Method, URL: strings.TrimSuffix(targetOf(h, op), "/") + idsInPath.Replace(endpoint.Path)}
}

// idsInPath puts a placeholder where a path has an id, as the history does not keep ids.
var idsInPath = strings.NewReplacer(history.VarReservation, ":id", history.VarItems, ":id", history.VarItem, ":id")
