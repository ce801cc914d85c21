package contest

import (
	"bytes"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/go-faster/jx"

	"flashjudge/api"
	"flashjudge/history"
)

// LineFormat says how an API lists what is in an order.
type LineFormat struct {
	// Key is the order's field that has the array, and Read reads one of its elements.
	Key  string
	Read func(*jx.Decoder) (history.OrderLine, error)
}

// listSizeLimit returns how far a reply may exceed maxReplySize.
func listSizeLimit(kind history.Kind, call *api.Call) int {
	const (
		perOrder = 1 << 10 // twice a full order, indented
		// ownList is large enough to show that a buyer's list has everyone's orders, early in the rush.
		ownList = 1 << 20
	)
	if kind == history.ListOwn {
		return ownList
	}
	return perOrder * call.ListSize
}

// listCache keeps the last lists of all orders, since the audit reads the same one several times.
type listCache struct {
	mu     sync.Mutex
	byHash map[uint64][]history.ListedOrder
}

var bodySeed = maphash.MakeSeed()

func (s *Session) readList(kind history.Kind, call *api.Call, body []byte) api.Result {
	withOwner := kind == history.ListAll && call.Probe == 0
	if withOwner && call.KeepOrders == 0 {
		return s.readWholeList(body)
	}
	orders, err := s.parseOrders(body, withOwner, call.KeepOrders)
	if kind == history.ListAll && call.Probe != 0 {
		err = nil // anyone but the administrator may get any reply that shows no orders
	}
	return api.Result{Orders: orders, Err: err}
}

func (s *Session) readWholeList(body []byte) api.Result {
	cache := &s.driver.lists
	hash := maphash.Bytes(bodySeed, body)
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if orders, known := cache.byHash[hash]; known {
		return api.Result{Orders: orders}
	}
	orders, err := s.parseOrders(body, true, 0)
	if err != nil {
		return api.Result{Err: err}
	}
	if cache.byHash == nil || len(cache.byHash) >= s.driver.Nodes {
		cache.byHash = map[uint64][]history.ListedOrder{} // a list that keeps changing must not pile up
	}
	cache.byHash[hash] = orders
	return api.Result{Orders: orders}
}

var totalKey = []byte(`"total"`)

// parseOrders reads all the orders of a list, or only the first keep. After an error, it returns those before it.
func (s *Session) parseOrders(body []byte, withOwner bool, keep int) ([]history.ListedOrder, error) {
	var orders []history.ListedOrder
	if keep == 0 {
		orders = make([]history.ListedOrder, 0, bytes.Count(body, totalKey))
	}
	var lines []history.OrderLine // many orders share one array
	err := s.ReadList(body, func(d *jx.Decoder) error {
		if keep > 0 && len(orders) == keep {
			return d.Skip()
		}
		if cap(lines)-len(lines) < history.MaxItems {
			lines = make([]history.OrderLine, 0, min(8+len(orders), 1<<13))
		}
		order, err := s.readOrder(d, withOwner, &lines)
		if err == nil {
			orders = append(orders, order)
		}
		return err
	})
	return orders, err
}

// readOrder reads one order, and stores its lines at the end of lines.
func (s *Session) readOrder(d *jx.Decoder, withOwner bool, lines *[]history.OrderLine) (order history.ListedOrder, err error) {
	format := s.driver.lineFormat
	keys, required := []string{"id", "total", format.Key, "user_id"}, 3
	if withOwner {
		required++
	}
	first := len(*lines)
	err = Object(d, keys, required, func(d *jx.Decoder, key int) (err error) {
		switch key {
		case 0:
			var id []byte
			id, err = Text(d)
			order.ID = s.driver.HashID(id)
		case 1:
			order.Total, err = Int(d)
		case 2:
			err = List(d, func(d *jx.Decoder) error {
				line, err := format.Read(d)
				*lines = append(*lines, line)
				return err
			})
		default:
			order.User, err = Int32(d)
		}
		return err
	})
	order.Lines = slices.Clip((*lines)[first:])
	return order, err
}
