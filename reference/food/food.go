// Package food is the reference server of the food contest, in memory or on Redis.
package food

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-faster/jx"

	"flashjudge/internal/wire"
	"flashjudge/reference"
)

// Scenario is the food contest.
var Scenario = &reference.Scenario{Name: "food", OwnModes: reference.ModesOf(modes), Build: build}

const (
	// refreshInterval bounds how stale the stock in GET /foods is.
	refreshInterval = 50 * time.Millisecond
	// emptyCart answers an order of nothing, for which the API has no refusal of its own.
	emptyCart = wire.EmptyRequest
	// maxCount is a count that no cart could hold and no store overflows on.
	maxCount = 1000
)

// store holds the carts, the stock and the orders. Each method is atomic across all nodes. After
// an error, the change may or may not have been made.
type store interface {
	// foods returns the reply to GET /foods, which the caller must not change.
	foods() ([]byte, error)
	add(c *reference.Call, id cartID, food int32, count int) (wire.Refusal, error)
	order(c *reference.Call, id cartID) (wire.Refusal, error)
	// appendOrders is reference.Shop.Orders.
	appendOrders(c *reference.Call, user int32) error
	close()
	orderSteps
}

// orderSteps are the separate parts of an order. The shop never calls them: the faults put them
// together wrongly.
type orderSteps interface {
	// items returns what is in a cart.
	items(id cartID) ([]item, error)
	// restock adds to a food's stock, or takes from it with no check, and returns what is left.
	restock(food, units int32) (int32, error)
	// record stores a user's first order, and leaves the stock alone.
	record(user int32, items []item) (wire.Refusal, error)
}

func build(ctx context.Context, env *reference.Env) (*reference.Shop, error) {
	if len(env.Data.Foods) == 0 {
		return nil, errors.New("the data has no foods; check --data and --scenario")
	}
	s := &shop{catalog: newCatalog(env)}
	opened, err := openStore(ctx, env, s.catalog)
	if err != nil {
		return nil, err
	}
	s.store = reference.WrapStore(env, opened, modes)
	return &reference.Shop{
		Routes: map[wire.Step]func(*reference.Call) error{
			wire.Foods: s.foods, wire.Cart: s.newCart, wire.Add: s.add, wire.Order: s.order,
		},
		AppendOrders: s.store.appendOrders,
		NonBlocking:  true,
		Close:        s.store.close,
	}, nil
}

// The values of Options.Stock.
const (
	sharedStock = "shared"
	quotaStock  = "quota"
)

func openStore(ctx context.Context, env *reference.Env, m *catalog) (store, error) {
	switch {
	case env.Stock != "" && env.Stock != sharedStock && env.Stock != quotaStock:
		return nil, fmt.Errorf("there is no stock mode %q; use shared or quota", env.Stock)
	case env.MySQL != "":
		return nil, errors.New("the food sale is kept in memory or in Redis; to read users and foods from MySQL, use --data")
	case env.Redis != "":
		return openRedisStore(ctx, env, m)
	case env.Stock == quotaStock:
		return nil, errors.New("--stock quota shares the stock among nodes, so it needs --store redis://HOST:PORT")
	}
	return newMemoryStore(m), nil
}

// shop checks requests, and leaves the rest to the store.
type shop struct {
	catalog *catalog
	store   store
}

func (s *shop) foods(c *reference.Call) error {
	body, err := s.store.foods()
	c.Reply = append(c.Reply, body...)
	return err
}

// newCart stores nothing: the signed id names the owner. The serial number only has to differ from
// those of the same user's other carts.
func (s *shop) newCart(c *reference.Call) error {
	c.Write(`{"cart_id":"`)
	c.Reply = s.catalog.signer.Append(c.Reply, reference.CartID, c.User, rand.Uint64())
	c.Write(`"}`)
	return nil
}

func (s *shop) add(c *reference.Call) error {
	food, count, ok := decodeAdd(c)
	if !ok {
		return nil
	}
	id, ok := s.ownCart(c, c.ID)
	if !ok {
		return nil
	}
	if !s.catalog.has(food) {
		c.Refuse(wire.FoodNotFound)
		return nil
	}
	refusal, err := s.store.add(c, id, int32(food), count)
	c.Refuse(refusal)
	return err
}

// decodeAdd cuts the count down to countBound.
func decodeAdd(c *reference.Call) (food int64, count int, ok bool) {
	var asked int64
	ok = c.Decode(func(d *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "food_id":
			food, err = d.Int64()
		case "count":
			asked, err = d.Int64()
		default:
			err = d.Skip()
		}
		return err
	})
	return food, int(max(-maxCount, min(asked, maxCount))), ok
}

func (s *shop) order(c *reference.Call) error {
	text, ok := c.DecodeString("cart_id")
	if !ok {
		return nil
	}
	id, ok := s.ownCart(c, text)
	if !ok {
		return nil
	}
	refusal, err := s.store.order(c, id)
	c.Write(`{"id":"`)
	c.Reply = s.catalog.appendOrderID(c.Reply, c.User)
	c.Write(`"}`)
	c.Refuse(refusal)
	return err
}

// ownCart opens a cart id, or refuses the call.
func (s *shop) ownCart(c *reference.Call, text []byte) (cartID, bool) {
	owner, serial, ok := s.catalog.signer.Parse(text, reference.CartID)
	if !ok {
		c.Refuse(wire.CartNotFound)
	} else if owner != c.User {
		c.Refuse(wire.NotYourCart)
	}
	return cartID{owner, serial}, ok && owner == c.User
}
