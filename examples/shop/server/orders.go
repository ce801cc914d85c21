package server

// The states of an order. An unpaid one can be paid or cancelled, and is cancelled when its time is up.
const (
	Unpaid    = "unpaid"
	Paid      = "paid"
	Cancelled = "cancelled"
)

// Pay marks an unpaid order as paid.
func (s *Shop) Pay(order Order) (Order, error) {
	if !s.Store.SetState(order.ID, Unpaid, Paid) {
		return Order{}, ErrWrongState
	}
	order.State = Paid
	return order, nil
}

// Cancel cancels an unpaid order. Only the caller that changes its state puts its units back on sale.
func (s *Shop) Cancel(order Order) (Order, error) {
	if !s.Store.SetState(order.ID, Unpaid, Cancelled) {
		return Order{}, ErrWrongState
	}
	s.Restock(order)
	order.State = Cancelled
	return order, nil
}

// Restock returns what an order took.
func (s *Shop) Restock(order Order) {
	s.Store.AddStock(order.Item, order.Count)
	s.returnVoucher(order.Voucher)
}

// A voucher's uses are kept like an item's stock, under its code.

func (s *Shop) useVoucher(code string) bool { return code == "" || s.Store.TakeStock(code, 1) }

func (s *Shop) returnVoucher(code string) {
	if code != "" {
		s.Store.AddStock(code, 1)
	}
}
