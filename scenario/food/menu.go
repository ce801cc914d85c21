package food

import (
	"context"
	"fmt"
	"time"

	"flashjudge/api"
	foodapi "flashjudge/api/food"
	"flashjudge/history"
	"flashjudge/internal/sleep"
	"flashjudge/scenario"
	"flashjudge/scenario/buyer"
)

// compare returns how a well-formed /foods differs from the dataset. A malformed one is left to the checks.
func (s *sale) compare(b *buyer.Buyer) error {
	op, result := b.AllowMismatch().Send(api.Call{Step: foodapi.Foods, WantStock: true}, nil)
	if !op.OK() || result.Mismatch != nil || s.EarlierOrders > 0 {
		return result.Mismatch
	}
	for i, food := range s.foods {
		if result.Stock[i] != int64(food.Stock) {
			return fmt.Errorf("food %d has a stock of %d, where the sale starts with %d", food.ID, result.Stock[i], food.Stock)
		}
	}
	return nil
}

func (s *sale) shownStock(b *buyer.Buyer) map[int32]int64 {
	shown := map[int32]int64{}
	stock, _ := b.ReadStock()
	for i, units := range stock {
		shown[s.foods[i].ID] = units
	}
	return shown
}

func (s *sale) leaveOut(gone map[int32]scenario.Gone) {
	for _, food := range s.foods {
		s.stock.LeaveOut(food.ID, gone[food.ID].Min, gone[food.ID].Max)
	}
}

// observe records any stock that /foods still shows though it was sold.
func (s *sale) observe(ctx context.Context, _ *scenario.Run) {
	for _, node := range s.Nodes() {
		b := s.Buyer()
		if b == nil {
			s.RecordSkipped("foods: stock catches up", "no users were left for it")
			return
		}
		b.Node = node
		if b.LoginWithRetry() {
			for _, read := range s.readStaleStock(ctx, b) {
				s.Recorder.AddItemRead(read)
			}
		}
		b.Close()
	}
}

// readStaleStock returns the foods that show more stock than is left. With --strict, it first gives
// the node the settling time to catch up.
func (s *sale) readStaleStock(ctx context.Context, b *buyer.Buyer) []history.ItemRead {
	settled := s.stock.LastSale() + s.Settings.Settle
	defer s.BeginWait("the stock of the foods to catch up (--settle)", settled)()
	for {
		var stale []history.ItemRead
		shown, op := b.ReadStock()
		for i, units := range shown {
			if food := s.foods[i].ID; units > max(0, s.stock.Left(food).Max) {
				stale = append(stale, history.ItemRead{Op: op, Item: food, Value: int32(units)})
			}
		}
		caughtUp := op.OK() && len(stale) == 0
		if !s.Settings.Strict || caughtUp || op.Start > settled || !sleep.For(ctx, 250*time.Millisecond) {
			return stale
		}
	}
}
