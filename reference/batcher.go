package reference

import "slices"

// Batcher gathers the jobs of many calls into one round trip to a store. An event loop sends all that
// one turn produced; elsewhere each job goes alone. A shop has at most one.
type Batcher struct {
	// Send runs jobs, which are laid end to end, and returns a byte for each.
	Send func(jobs []byte) (answers string, err error)
}

// Do runs a job and returns its answer.
func (q *Batcher) Do(c *Call, job []byte) (byte, error) {
	b := c.batch
	if b == nil {
		b = &batch{batcher: q, jobs: slices.Clone(job)}
		b.send()
		return b.answer(0)
	}
	place := b.size
	b.batcher, b.jobs, b.size = q, append(b.jobs, job...), b.size+1
	c.pause()
	return b.answer(place)
}

// batch is the jobs of one round trip, and then their answers.
type batch struct {
	batcher *Batcher
	jobs    []byte
	size    int
	answers string
	err     error
}

// send leaves the batch empty. The answers last until the next send.
func (b *batch) send() {
	b.answers, b.err = b.batcher.Send(b.jobs)
	b.jobs, b.size = b.jobs[:0], 0
}

func (b *batch) answer(place int) (byte, error) {
	if b.err != nil {
		return 0, b.err
	}
	return b.answers[place], nil
}
