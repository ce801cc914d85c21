// Package fleet spreads a rush over workers on other machines, and merges what they saw.
//
// There is one exchange. Ten times a second a worker tells the coordinator its whole state, and is
// told in reply the whole of what it should be doing. So a message that is lost needs no resending,
// silence on either side shows that the other has gone, and each exchange reads the coordinator's
// clock. Users and histories, which are large, go through the object store.
package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"flashjudge/scenario"
)

const (
	heartbeatInterval = 100 * time.Millisecond
	// defaultDisconnectTimeout is the longest break in the connection that a run survives.
	defaultDisconnectTimeout = 5 * time.Second
	heartbeatPurpose         = "beat"
)

// heartbeat is a worker's state. Version and orders.Refusal must keep their names in every version, for
// a mismatch to be explained.
type heartbeat struct {
	Version   string `json:"version"`
	Name      string `json:"name"`
	NetworkID string `json:"place"`
	// ID is new each time that the worker joins. With Session and Count, it makes a recorded beat
	// useless to play again.
	ID       string    `json:"id"`
	Session  string    `json:"session"`
	Sequence int64     `json:"count"`
	Leaving  bool      `json:"leaving"`
	Status   jobStatus `json:"status"`
}

// jobStatus is how far a worker is with a job.
type jobStatus struct {
	Job     int    `json:"job"`
	Ready   bool   `json:"ready"`
	Failure string `json:"failure"`
	Counts  counts `json:"counts"`
	// Result is set once the history is in the object store.
	Result *jobResult `json:"result"`
}

// jobResult says how to merge a worker's history.
type jobResult struct {
	Pieces int `json:"pieces"`
	Ops    int `json:"ops"`
	// Clock bounds what the coordinator's clock read when the worker's read zero.
	Clock offsetRange `json:"clock"`
}

// assignment are what a worker should be doing.
type assignment struct {
	Refusal           string        `json:"refusal"`
	Session           string        `json:"session"`
	DisconnectTimeout time.Duration `json:"patience"`
	// Job is zero if there is none. It lies in the object store in so many Pieces.
	Job    int `json:"job"`
	Pieces int `json:"pieces"`
	// Now and Start are on the run's clock. Start is zero until every worker is ready.
	Now   time.Duration `json:"now"`
	Start time.Duration `json:"start"`
	Stop  bool          `json:"stop"`
}

// job is a worker's share of a rush. With no users, it only tries whether the worker could take one.
type job struct {
	// Run is the same for the rushes of one sale, which share a stage.
	Run   int
	Setup scenario.Setup
	Plan  scenario.Plan
	// ConnectTimeout is how long the nodes have to take a connection.
	ConnectTimeout time.Duration
	// OtherOrders is the most orders that others can have placed by the end of this rush.
	OtherOrders int64
	// Echo is set in the job that comes before a run. The worker stores it again for the coordinator
	// to read, which tests NATS in both directions with messages of the largest size.
	Echo []byte
}

func objectName(kind, worker string, job int) string {
	return fmt.Sprintf("%s/%s/%d", kind, worker, job)
}

// counts are the part of scenario.Progress that a rush adds to.
type counts struct{ Buyers, Served, Orders, Errors int64 }

func countsOf(p *scenario.Progress) counts {
	return counts{p.Buyers.Load(), p.Served.Load(), p.Orders.Load(), p.Errors.Load()}
}

func (c counts) minus(earlier counts) counts {
	return counts{c.Buyers - earlier.Buyers, c.Served - earlier.Served, c.Orders - earlier.Orders, c.Errors - earlier.Errors}
}

func (c counts) addTo(p *scenario.Progress) {
	p.Buyers.Add(c.Buyers)
	p.Served.Add(c.Served)
	p.Orders.Add(c.Orders)
	p.Errors.Add(c.Errors)
}

// sendHeartbeat sends a beat. The reply is sealed for that very beat, so no recorded one is obeyed.
func (l *client) sendHeartbeat(ctx context.Context, b heartbeat, timeout time.Duration) (o assignment, err error) {
	plaintext, err := json.Marshal(b)
	if err != nil {
		return o, err
	}
	sealed := l.keys.seal(plaintext, heartbeatPurpose)
	var reply *nats.Msg
	err = l.control.try(ctx, timeout, func(ctx context.Context) (err error) {
		reply, err = l.control.RequestWithContext(ctx, l.subject(), sealed)
		return err
	})
	if err != nil {
		return o, err
	}
	if plaintext, err = l.keys.open(reply.Data, string(sealed[:nonceSize])); err != nil {
		return o, err
	}
	err = json.Unmarshal(plaintext, &o)
	return o, err
}

// serveHeartbeats replies to every beat that was sealed with the secret.
func (l *client) serveHeartbeats(decide func(heartbeat) assignment) error {
	_, err := l.control.Subscribe(l.subject(), func(m *nats.Msg) {
		plaintext, err := l.keys.open(m.Data, heartbeatPurpose)
		if err != nil {
			return
		}
		var b heartbeat
		_ = json.Unmarshal(plaintext, &b) // what fails to fit is of another version, which decide refuses
		if plaintext, err = json.Marshal(decide(b)); err == nil {
			_ = m.Respond(l.keys.seal(plaintext, string(m.Data[:nonceSize]))) // the worker asks again
		}
	})
	if err != nil {
		return err
	}
	return l.control.Flush()
}
