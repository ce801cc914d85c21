// Package food is the reference server of the food contest, in memory or on Redis.
package food

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-faster/jx"

	foodapi "flashjudge/api/food"
	"flashjudge/history"
	"flashjudge/reference"
)

// Scenario is the server of the food API.
var Scenario = &reference.Scenario{Name: "food", API: foodapi.API, OwnModes: reference.ModesOf(modes), Build: build}

const (
	// refreshInterval bounds how stale the stock in GET /foods is.
	refreshInterval = 50 * time.Millisecond
	// errEmptyCart refuses an order of an empty cart, for which the API has no refusal of its own.
	errEmptyCart = reference.ErrEmptyBody
	// maxCount clamps the count of an add. No cart can hold this many, and no store overflows on it.
	maxCount = 1000
)

// store holds the carts, the stock and the orders. Each method is atomic across all nodes. After an
// error that is not a reference.Refusal, the change may or may not have been made.
type store interface {
	// foods returns the reply to GET /foods, which the caller must not change.
	foods() ([]byte, error)
	add(c *reference.Call, id cartID, food int32, count int) error
	order(c *reference.Call, id cartID) error
	// appendOrders implements reference.Shop.AppendOrders.
	appendOrders(c *reference.Call, user int32) error
	close()

	// The rest are the separate steps of an order. Only the faults call them, to combine them wrongly.

	// items returns the contents of a cart.
	items(id cartID) ([]item, error)
	// restock adds units, which may be negative, to a food's stock without a check, and returns the result.
	restock(food, units int32) (int32, error)
	// record stores a user's first order without changing the stock.
	record(user int32, items []item) error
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
		Routes: map[history.Step]func(*reference.Call) error{
			foodapi.Foods: s.foods, foodapi.Cart: s.newCart, foodapi.Add: s.add, foodapi.Order: s.order,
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

func openStore(ctx context.Context, env *reference.Env, cat *catalog) (store, error) {
	switch {
	case env.Stock != "" && env.Stock != sharedStock && env.Stock != quotaStock:
		return nil, fmt.Errorf("there is no stock mode %q; use shared or quota", env.Stock)
	case env.MySQL != "":
		return nil, errors.New("the food sale is kept in memory or in Redis; to read users and foods from MySQL, use --data")
	case env.Redis != "":
		return openRedisStore(ctx, env, cat)
	case env.Stock == quotaStock:
		return nil, errors.New("--stock quota shares the stock among nodes, so it needs --store redis://HOST:PORT")
	}
	return newMemoryStore(cat), nil
}

// shop validates requests and passes them to the store.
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
	c.Reply = s.catalog.signer.Append(c.Reply, reference.ReservationID, c.User, rand.Uint64())
	c.Write(`"}`)
	return nil
}

func (s *shop) add(c *reference.Call) error {
	food, count, err := decodeAdd(c)
	if err != nil {
		return err
	}
	id, err := s.parseOwnCart(c, c.ID)
	if err != nil {
		return err
	}
	if !s.catalog.has(food) {
		return reference.ErrUnknownItem
	}
	return s.store.add(c, id, int32(food), count)
}

// decodeAdd reads the body of an add, and clamps its count to maxCount.
func decodeAdd(c *reference.Call) (food int64, count int, err error) {
	var asked int64
	err = c.Decode(func(d *jx.Decoder, key []byte) (err error) {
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
	return food, int(max(-maxCount, min(asked, maxCount))), err
}

func (s *shop) order(c *reference.Call) error {
	text, err := c.DecodeString("cart_id")
	if err != nil {
		return err
	}
	id, err := s.parseOwnCart(c, text)
	if err != nil {
		return err
	}
	c.Reply = append(s.catalog.signer.AppendOrderStart(c.Reply, c.User), '}')
	return s.store.order(c, id)
}

// parseOwnCart parses a cart id, which must be the caller's.
func (s *shop) parseOwnCart(c *reference.Call, text []byte) (cartID, error) {
	owner, serial, ok := s.catalog.signer.Parse(text, reference.ReservationID)
	if !ok {
		return cartID{}, reference.ErrUnknownReservation
	}
	if owner != c.User {
		return cartID{}, reference.ErrNotOwner
	}
	return cartID{owner, serial}, nil
}
