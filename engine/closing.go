package engine

import (
	"time"

	"golang.org/x/time/rate"

	"flashjudge/internal/machine"
)

// timeWait is how long a port stays in TIME_WAIT on Linux after a normal close.
const timeWait = time.Minute

// mayHoldPort reports whether one more connection may leave its port in TIME_WAIT. No more than
// half of the local ports are ever there, so that closing normally cannot use them up.
//
// A connection that may not is still ended with a FIN, so the server reads an ordinary end of
// file. A reset follows the FIN and frees the port.
func (e *Engine) mayHoldPort() bool {
	e.countPorts.Do(func() {
		quarter := machine.Ports() / 4
		e.normalCloses = rate.NewLimiter(rate.Limit(float64(quarter)/timeWait.Seconds()), quarter)
	})
	return e.normalCloses.Allow()
}
