package flashjudge

import (
	"cmp"
	"context"
	"errors"
	"time"

	"flashjudge/capacity"
	"flashjudge/report"
	"flashjudge/scenario"
	"flashjudge/scenario/checklist"
	"flashjudge/scenario/doctor"
)

// Doctor checks this machine, the nodes and the network before a sale, as `judge doctor`
// does. It places no order.
func Doctor(ctx context.Context, c Config) (*report.Checklist, error) {
	if c.API != "" && c.Expect != 0 {
		return nil, errors.New("with --api, the doctor cannot size a sale, as it places no order: give --expect to `judge capacity`")
	}
	demand, err := c.demand()
	if err != nil {
		return nil, err
	}
	c.Wait = cmp.Or(c.Wait, new(DefaultDoctorWait))
	s, err := newSession(c, false)
	if err != nil {
		return nil, err
	}
	demand = cmp.Or(demand, &capacity.Demand{Buyers: s.nextRun.Settings.Concurrency, Within: time.Second})
	var result *report.Checklist
	_, err = s.withRun(ctx, "", func(run *scenario.Run) (err error) {
		var lines []checklist.Line
		if s.sale.File != nil {
			lines, err = doctor.ExamineShop(ctx, run, s.sale.File, s.nextRun.Wait)
		} else {
			lines, err = doctor.Examine(ctx, run, *demand, s.nextRun.Wait)
		}
		result = report.NewChecklist(s.sale.Name, lines)
		return err
	})
	return result, err
}
