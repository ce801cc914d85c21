package shop

import (
	"context"
	"math"
	"time"

	"flashjudge/api/apifile/backoffice"
	"flashjudge/history"
)

// view is the list and the stock of some items, read one after the other.
type view struct {
	listing *listing // nil if there is no list
	stock   []history.ItemRead
}

// look reads the list and the stock, as far as the file has them.
func (s *shop) look(ctx context.Context, items ...*item) (v view, err error) {
	if v.listing, err = s.readListing(ctx, items); err == nil {
		v.stock, err = s.readStocks(ctx, items)
	}
	return v, err
}

// readListing returns nil if there is no list.
func (s *shop) readListing(ctx context.Context, items []*item) (*listing, error) {
	if !s.hasList() {
		return nil, nil
	}
	r, err := s.readList(ctx, items)
	if err != nil {
		return nil, err
	}
	s.noteReturned(r, items)
	return s.toListing(r, items), nil
}

// readStocks returns a read for each item, or none if the file has no section stock.
func (s *shop) readStocks(ctx context.Context, items []*item) ([]history.ItemRead, error) {
	if !s.driver.HasStock {
		return nil, nil
	}
	reads := make([]history.ItemRead, len(items))
	return reads, s.readEach(ctx, len(items), func(ctx context.Context, office *backoffice.Office, i int) error {
		start, it := s.Now(), items[i]
		units, err := office.Stock(ctx, it.Item)
		op := s.adminOp(s.driver.StockStep, start, s.Now())
		op.Args = history.ItemArgs(it.Number)
		reads[i] = history.ItemRead{Op: op, Item: it.Number, Value: int32(max(math.MinInt32, min(units, math.MaxInt32)))}
		return err
	})
}

// adminOp stands for all the requests, queries or commands of one read.
func (s *shop) adminOp(step history.Step, start, end time.Duration) history.Op {
	const statusOK = 200
	return history.Op{Start: start, End: end, Status: statusOK, Step: step, Kind: s.API.Endpoint(step).Kind, Phase: s.Phase(), Node: uint8(s.office.Node)}
}
