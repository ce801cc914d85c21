package scenario

import (
	"github.com/go-faster/jx"

	"flashjudge/engine"
	"flashjudge/history"
	"flashjudge/internal/wire"
)

var failures = [...]history.Failure{
	engine.Exhausted:  history.JudgeLimit,
	engine.Unreached:  history.NoConnection,
	engine.Timeout:    history.Timeout,
	engine.Reset:      history.Reset,
	engine.Cut:        history.Cut,
	engine.Garbled:    history.BadHTTP,
	engine.TooLarge:   history.TooLarge,
	engine.Compressed: history.Compressed,
}

// classify sets the op's outcome from the reply, and returns what was wrong with a success.
func (b *Buyer) classify(op *history.Op, r *engine.Reply, read Reader) (flaw error) {
	switch {
	case r.Fault != 0:
		op.Failure = failures[r.Fault]
	case r.Status == op.Step.Endpoint().Success:
		if read != nil {
			flaw = read(op, r.Body)
		}
		if flaw != nil {
			op.Failure, op.ID = history.BadReply, 0
			if r.Unframed && !jx.Valid(r.Body) {
				op.Failure = history.Cut // it may have been right, had all of it come
			}
		}
	case r.Status/100 == 3:
		op.Failure = history.Redirect
	default:
		if op.Refusal = wire.FindRefusal(r.Status, b.textField(r.Body, "code")); op.Refusal == 0 {
			op.Failure = history.BadStatus
		}
	}
	return flaw
}

// textField returns a string field of a JSON object, or nothing.
func (b *Buyer) textField(body []byte, name string) (text []byte) {
	err := b.ReadObject(body, []string{name}, func(d *jx.Decoder, _ int) (err error) {
		text, err = d.StrBytes()
		return err
	})
	if err != nil {
		return nil
	}
	return text
}
