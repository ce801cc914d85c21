// Package pace turns a rate, as a user writes it, into the moments at which buyers arrive.
package pace

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
)

const (
	// Forms says how a rate may be written.
	Forms = "2000/s, ramp:100-2000/s, or spike:50/s (120x for the first second; spike:50/s:20x for another factor)"
	// defaultSpike is the jump in traffic that a popular ticket sale sees as it opens.
	defaultSpike = 120
	spikeLength  = time.Second
	maxPerSecond = 100_000_000
	maxDuration  = 24 * time.Hour
)

var (
	form  = regexp.MustCompile(`^(?:(ramp):(\d{1,9})-|(spike):)?(\d{1,9})(?:/(s|m|h))?(?::(\d{1,4})x)?$`)
	units = map[string]time.Duration{"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour}
)

// Pace is a schedule of arrivals.
type Pace struct {
	pacer    vegeta.Pacer
	duration time.Duration
	name     string
}

// Parse reads a rate that is to be kept up for a duration.
func Parse(text string, duration time.Duration) (*Pace, error) {
	m := form.FindStringSubmatch(text)
	if m == nil || m[6] != "" && m[3] == "" {
		return nil, fmt.Errorf("%q is not a rate of buyers: write %s", text, Forms)
	}
	number := func(group, otherwise int) int {
		if n, err := strconv.Atoi(m[group]); err == nil {
			return n
		}
		return otherwise
	}
	rate := vegeta.Rate{Freq: number(4, 0), Per: units[m[5]]}
	from, factor := number(2, 1), number(6, defaultSpike)
	if m[3] == "" {
		factor = 1
	}
	switch {
	case rate.Freq < 1 || from < 1 || factor < 1 || from > maxPerSecond || rate.Freq > maxPerSecond/factor:
		return nil, fmt.Errorf("the numbers in a rate run from 1 to %d", maxPerSecond)
	case duration <= 0 || duration > maxDuration:
		return nil, errors.New("a paced run needs a --duration above zero, and of at most 24h")
	}
	p := &Pace{pacer: rate, duration: duration, name: fmt.Sprintf("%g/s", rate.Rate(0))}
	switch {
	case m[1] != "":
		start := vegeta.Rate{Freq: from, Per: rate.Per}
		p.pacer = vegeta.LinearPacer{StartAt: start, Slope: (rate.Rate(0) - start.Rate(0)) / duration.Seconds()}
		p.name = fmt.Sprintf("ramp:%g-%s", start.Rate(0), p.name)
	case m[3] != "":
		p.pacer = spike{opening: vegeta.Rate{Freq: rate.Freq * factor, Per: rate.Per}, after: rate}
		p.name = fmt.Sprintf("spike:%s:%dx", p.name, factor)
	}
	return p, nil
}

// String is the same for rates that are.
func (p *Pace) String() string { return p.name }

// Schedule returns when each buyer is due. If there would be more than most, it returns nil and
// about how many.
func (p *Pace) Schedule(most int) (due []time.Duration, buyers int) {
	// A pacer judges the wait by the present rate, so on a ramp it must be asked again often.
	const step = time.Millisecond
	due = []time.Duration{}
	for now := time.Duration(0); now <= p.duration; {
		wait, stop := p.pacer.Pace(now, uint64(len(due)))
		if now += max(0, min(wait, step)); stop || now > p.duration {
			break
		}
		if wait > step {
			continue
		}
		if len(due) == most {
			return nil, max(most+1, p.estimate())
		}
		due = append(due, now)
	}
	return due, len(due)
}

func (p *Pace) estimate() int {
	const step = 10 * time.Millisecond
	var buyers float64
	for now := step / 2; now < p.duration; now += step {
		buyers += p.pacer.Rate(now) * step.Seconds()
	}
	return int(buyers + 1.5)
}

// spike is a pacer with one rate for the opening second and another after it.
type spike struct{ opening, after vegeta.Rate }

func (s spike) Pace(elapsed time.Duration, hits uint64) (time.Duration, bool) {
	first := uint64(s.opening.Rate(0)*spikeLength.Seconds() + 0.5)
	if hits < first {
		return s.opening.Pace(elapsed, hits)
	}
	if elapsed < spikeLength {
		wait, stop := s.after.Pace(0, 0)
		return spikeLength - elapsed + wait, stop
	}
	return s.after.Pace(elapsed-spikeLength, hits-first)
}

func (s spike) Rate(elapsed time.Duration) float64 {
	if elapsed < spikeLength {
		return s.opening.Rate(elapsed)
	}
	return s.after.Rate(elapsed)
}
