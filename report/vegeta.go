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
// and within the rush each step, so that `vegeta plot` draws them apart.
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
	// Results of one kind share their strings, which spares millions of allocations.
	kinds := map[[3]uint8]*vegeta.Result{}
	for _, e := range entries {
		op := e.op
		kind := [3]uint8{uint8(op.Phase), uint8(op.Step), op.Node}
		r := kinds[kind]
		if r == nil {
			r = resultLike(h, op)
			kinds[kind] = r
		}
		r.Timestamp, r.Latency, r.Seq = h.Began.Add(e.due), op.Latency(), next[r.Attack]
		r.Code, r.Error, r.BytesOut, r.BytesIn = op.Status, "", uint64(op.BytesOut), uint64(op.BytesIn)
		if !op.Answered() {
			r.Error = op.Reason.String()
		}
		next[r.Attack]++
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// resultLike returns what all requests of the op's phase, step and node have in common.
func resultLike(h *history.History, op *history.Op) *vegeta.Result {
	attack, endpoint := op.Phase.String(), h.API.Endpoint(op.Step)
	if op.Phase == history.Rush {
		attack += " " + endpoint.Name
	}
	return &vegeta.Result{Attack: attack, Method: endpoint.Method, URL: strings.TrimSuffix(targetOf(h, op), "/") + idsInPath.Replace(endpoint.Path)}
}

// idsInPath puts a placeholder where a path has an id, as the history does not keep ids.
var idsInPath = strings.NewReplacer(history.VarReservation, ":id", history.VarItems, ":id", history.VarItem, ":id")
