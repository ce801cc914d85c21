// Package pace turns a rate, as a user writes it, into the times at which buyers arrive.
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
	// Syntax describes the syntax of a rate, for help and error messages.
	Syntax = "2000/s, ramp:100-2000/s, or spike:50/s (120x for the first second; spike:50/s:20x for another factor)"
	// defaultSpike is the factor by which traffic jumps when a popular ticket sale opens.
	defaultSpike = 120
	spikeLength  = time.Second
	maxPerSecond = 100_000_000
	maxDuration  = 24 * time.Hour
)

var (
	rateSyntax = regexp.MustCompile(`^(?:ramp:(?P<from>\d{1,9})-|(?P<spike>spike):)?(?P<rate>\d{1,9})(?:/(?P<unit>s|m|h))?(?::(?P<factor>\d{1,4})x)?$`)
	units      = map[string]time.Duration{"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour}
)

// Pace is a schedule of arrivals.
type Pace struct {
	pacer    vegeta.Pacer
	duration time.Duration
	name     string
}

// Parse reads a rate, for a run of the given duration.
func Parse(text string, duration time.Duration) (*Pace, error) {
	m := rateSyntax.FindStringSubmatch(text)
	group := func(name string) string { return m[rateSyntax.SubexpIndex(name)] }
	if m == nil || group("factor") != "" && group("spike") == "" {
		return nil, fmt.Errorf("%q is not a valid rate: write %s", text, Syntax)
	}
	number := func(name string, otherwise int) int {
		if n, err := strconv.Atoi(group(name)); err == nil {
			return n
		}
		return otherwise
	}
	rate := vegeta.Rate{Freq: number("rate", 0), Per: units[group("unit")]}
	from, factor := number("from", 1), 1
	if group("spike") != "" {
		factor = number("factor", defaultSpike)
	}
	switch {
	case rate.Freq < 1 || from < 1 || factor < 1 || from > maxPerSecond || rate.Freq > maxPerSecond/factor:
		return nil, fmt.Errorf("the numbers in a rate must be from 1 to %d", maxPerSecond)
	case duration <= 0 || duration > maxDuration:
		return nil, errors.New("a paced run needs a --duration above zero, and of at most 24h")
	}
	p := &Pace{pacer: rate, duration: duration, name: fmt.Sprintf("%g/s", rate.Rate(0))}
	switch {
	case group("from") != "":
		start := vegeta.Rate{Freq: from, Per: rate.Per}
		p.pacer = vegeta.LinearPacer{StartAt: start, Slope: (rate.Rate(0) - start.Rate(0)) / duration.Seconds()}
		p.name = fmt.Sprintf("ramp:%g-%s", start.Rate(0), p.name)
	case group("spike") != "":
		p.pacer = spike{opening: vegeta.Rate{Freq: rate.Freq * factor, Per: rate.Per}, after: rate}
		p.name = fmt.Sprintf("spike:%s:%dx", p.name, factor)
	}
	return p, nil
}

// String returns the canonical form, so equal rates compare equal.
func (p *Pace) String() string { return p.name }

// Schedule returns when each buyer is due, and the number of buyers. If that exceeds maxBuyers, it
// returns nil and an estimate of the number.
func (p *Pace) Schedule(maxBuyers int) (due []time.Duration, buyers int) {
	// A pacer computes the wait from the current rate, so on a ramp it must be asked again often.
	const step = time.Millisecond
	due = []time.Duration{}
	for now := time.Duration(0); now <= p.duration; {
		wait, stop := p.pacer.Pace(now, uint64(len(due)))
		now += max(0, min(wait, step))
		if stop || now > p.duration {
			break
		}
		if wait > step {
			continue
		}
		if len(due) == maxBuyers {
			return nil, max(maxBuyers+1, p.estimate())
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
