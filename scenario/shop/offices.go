package shop

import (
	"context"

	"golang.org/x/sync/errgroup"

	"flashjudge/api/apifile/backoffice"
	"flashjudge/history"
)

// newOffice returns another office with the administrator's session. The caller closes it.
func (s *shop) newOffice() *backoffice.Office {
	office := backoffice.New(s.driver, s.Engine)
	office.Node = s.Nodes()[0]
	office.Observe, office.Reveal = s.office.Observe, s.reveal
	office.JoinSession(s.office.Admin)
	return office
}

// readEach calls read with each index below n, and stops at the first error. After validation, a few
// offices share the work.
func (s *shop) readEach(ctx context.Context, n int, read func(ctx context.Context, office *backoffice.Office, i int) error) error {
	const readsEach, maxOffices = 8, 12
	s.office.Node = s.Nodes()[0]
	offices := min(1+n/readsEach, maxOffices)
	if s.Phase() == history.Checks {
		offices = 1
	}
	group, ctx := errgroup.WithContext(ctx)
	for first := range offices {
		group.Go(func() error {
			office := s.office
			if first > 0 {
				office = s.newOffice()
				defer office.Close()
			}
			for i := first; i < n; i += offices {
				if err := read(ctx, office, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
