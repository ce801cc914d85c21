// Package fleet spreads a rush over workers on other machines, and merges their histories.
//
// The protocol is one request and its reply. A worker regularly sends a heartbeat with its whole state, and
// the coordinator replies with the worker's whole assignment. So a lost message needs no resending, silence
// shows that the other side is gone, and every reply is a sample of the coordinator's clock. Jobs and
// histories are large, so they go through the NATS object store.
package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"flashjudge/scenario/buyer"
	"flashjudge/scenario/load"
)

const (
	heartbeatInterval = 100 * time.Millisecond
	// defaultDisconnectTimeout is the longest loss of connection that a run survives.
	defaultDisconnectTimeout = 5 * time.Second
	heartbeatPurpose         = "beat"
)

// heartbeat is a worker's whole state. Version and assignment.Refusal must keep their JSON names in every
// release, so that a version mismatch can be reported.
type heartbeat struct {
	Version   string `json:"version"`
	Name      string
	NetworkID string
	// ID is new each time the worker joins. With Session and Sequence, it prevents replay.
	ID       string
	Session  string
	Sequence int64
	Leaving  bool
	Status   jobStatus
}

// jobStatus is a worker's progress on a job.
type jobStatus struct {
	Job     int
	Ready   bool
	Failure string
	Counts  counts
	Result  *jobResult // set once the history is in the object store
}

// jobResult describes a worker's uploaded history.
type jobResult struct {
	Pieces int
	Ops    int
	Clock  offsetRange // the coordinator's clock minus the worker's
}

// assignment is the reply to a heartbeat: what the worker should be doing.
type assignment struct {
	Refusal           string `json:"refusal"` // why the worker may not join
	Session           string
	DisconnectTimeout time.Duration
	Job               int           // zero if there is none
	Pieces            int           // the size of the job in the object store
	Now               time.Duration // on the coordinator's clock
	Start             time.Duration // on the same clock; zero until every worker is ready
	Stop              bool
}

// job is a worker's share of a rush. A job without users only checks that the worker can take part.
type job struct {
	Run            int // the same for all the rushes of one run
	Setup          buyer.Setup
	Plan           load.Plan
	ConnectTimeout time.Duration // for reaching the nodes
	// OtherOrders is an upper bound on the orders that others have placed by the end of this rush.
	OtherOrders int64
	// Echo is set in the job that precedes a run. The worker stores it back for the coordinator to
	// read, which tests NATS in both directions with messages of the largest size.
	Echo []byte
}

func objectName(kind, worker string, job int) string {
	return fmt.Sprintf("%s/%s/%d", kind, worker, job)
}

// counts are the part of buyer.Progress that a rush adds to.
type counts struct{ Buyers, Served, Orders, Errors int64 }

func countsOf(p *buyer.Progress) counts {
	return counts{p.Buyers.Load(), p.Served.Load(), p.Orders.Load(), p.Errors.Load()}
}

func (c counts) minus(earlier counts) counts {
	return counts{c.Buyers - earlier.Buyers, c.Served - earlier.Served, c.Orders - earlier.Orders, c.Errors - earlier.Errors}
}

func (c counts) addTo(p *buyer.Progress) {
	p.Buyers.Add(c.Buyers)
	p.Served.Add(c.Served)
	p.Orders.Add(c.Orders)
	p.Errors.Add(c.Errors)
}

// sendHeartbeat returns the coordinator's reply. The reply must be sealed for this request's nonce,
// so a replayed one is rejected.
func (c *client) sendHeartbeat(ctx context.Context, beat heartbeat, timeout time.Duration) (a assignment, err error) {
	plaintext, err := json.Marshal(beat)
	if err != nil {
		return a, err
	}
	sealed := c.keys.seal(plaintext, heartbeatPurpose)
	err = c.control.try(ctx, timeout, func(ctx context.Context) error {
		reply, err := c.control.RequestWithContext(ctx, c.subject(), sealed)
		if err != nil {
			return err
		}
		plaintext, err := c.keys.open(reply.Data, string(sealed[:nonceSize]))
		if err != nil {
			return err
		}
		return json.Unmarshal(plaintext, &a)
	})
	return a, err
}

// serveHeartbeats replies to every heartbeat that was sealed with the secret.
func (c *client) serveHeartbeats(handle func(heartbeat) assignment) error {
	_, err := c.control.Subscribe(c.subject(), func(m *nats.Msg) {
		plaintext, err := c.keys.open(m.Data, heartbeatPurpose)
		if err != nil {
			return
		}
		var beat heartbeat
		_ = json.Unmarshal(plaintext, &beat) // only another version's heartbeat can fail, and handle refuses that
		if plaintext, err = json.Marshal(handle(beat)); err == nil {
			_ = m.Respond(c.keys.seal(plaintext, string(m.Data[:nonceSize]))) // if this fails, the worker sends another heartbeat
		}
	})
	if err != nil {
		return err
	}
	return c.control.Flush()
}
