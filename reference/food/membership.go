package food

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/rueidis"

	"flashjudge/reference"
)

var (
	errLost      = errors.New("the sale in Redis is lost or damaged, and selling on could oversell; start a node with --reset for a new sale")
	errOtherData = errors.New("the sale in Redis was started from other data; give every node the same --data, or use --reset or another --prefix")
	errReindexd  = errors.New("the sale in Redis was reset")
)

// translateError turns a script's error code into one of the errors above.
func translateError(err error) error {
	if reply, ok := rueidis.IsRedisErr(err); ok {
		switch code, _, _ := strings.Cut(reply.Error(), " "); code {
		case "LOST":
			return errLost
		case "OTHER":
			return errOtherData
		case "REPLACED":
			return errReindexd
		}
	}
	return fmt.Errorf("the store failed: %w", err)
}

// membership is what a node knows of the sale that it joined.
type membership struct {
	saleID string // its id
	node   string // the number under which this node holds shares

	mu     sync.Mutex
	orders int64  // the highest order count that Redis has reported
	pooled []byte // a bit for each food that has moved to the shared count; empty without shares
}

func (m *membership) sawOrders(count int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.orders = max(m.orders, count)
}

func (m *membership) ordersSeen() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strconv.FormatInt(m.orders, 10)
}

func (m *membership) sawPooled(index int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pooled[index/8] |= 1 << (index % 8)
}

func (m *membership) pooledBits() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return string(m.pooled)
}

// snapshot is the result of the last poll of Redis.
type snapshot struct {
	foods  []byte
	orders int64 // the order count that foods was rendered at; -1 if there is no foods
	err    error // while it is set, requests fail without waiting for Redis
}

func openRedisStore(ctx context.Context, env *reference.Env, cat *catalog) (*redisStore, error) {
	client, err := reference.DialRedis(ctx, env.Redis, reference.StoreTimeout)
	if err != nil {
		return nil, err
	}
	lists, err := reference.DialRedis(ctx, env.Redis, listTimeout)
	if err != nil {
		client.Close()
		return nil, err
	}
	s := &redisStore{env: env, catalog: cat, client: client, listClient: lists}
	s.batcher.Send = s.send
	for _, name := range []string{"sale", "stock", "shares", "carts", "orders"} {
		s.keys = append(s.keys, env.Prefix+"food:"+name)
	}
	action := "start"
	if env.Reset {
		action = "reset"
	}
	if err := s.join(ctx, action); err != nil {
		s.close()
		return nil, err
	}
	s.snapshot.Store(&snapshot{orders: -1})
	s.refresh(ctx)
	s.stops = append(s.stops, reference.Repeat(refreshInterval, s.refresh))
	if env.Stock == quotaStock {
		s.stops = append(s.stops, reference.Repeat(refreshInterval, s.watchPooling))
	}
	return s, nil
}

// join joins the sale in Redis. The action "start" creates a sale if there is none, "reset" always creates
// one, and "follow" never does.
func (s *redisStore) join(ctx context.Context, action string) error {
	key := reference.NewKey()
	args := []string{rand.Text(), string(key[:]), s.env.Data.Hash(), action, s.env.Stock}
	for _, food := range s.catalog.foods {
		args = append(args, strconv.Itoa(int(food.ID)), strconv.Itoa(int(food.Stock)))
	}
	reply, err := s.run(ctx, joinScript, args...).AsStrSlice()
	if err != nil {
		return translateError(err)
	}
	if copy(key[:], reply[1]) != len(key) {
		return errLost
	}
	m := &membership{saleID: reply[0], node: reply[2]}
	if s.env.Stock == quotaStock {
		m.pooled = make([]byte, len(s.catalog.foods)/8+1)
	}
	s.env.Signer.SetKey(key)
	s.member.Store(m)
	return nil
}

// refresh updates the snapshot, rejoins after a reset by another node, and logs failures and recoveries.
func (s *redisStore) refresh(ctx context.Context) {
	last := s.snapshot.Load()
	next, err := s.readSnapshot(ctx, last)
	for errors.Is(err, errReindexd) {
		if err = s.join(ctx, "follow"); err == nil {
			next, err = s.readSnapshot(ctx, &snapshot{orders: -1})
		}
	}
	switch {
	case ctx.Err() != nil:
		return
	case err != nil:
		next = &snapshot{orders: -1, err: err}
		if last.err == nil || errors.Is(err, errLost) && !errors.Is(last.err, errLost) {
			s.env.Log.Printf("answering 503: %v", err)
		}
	case last.err != nil:
		s.env.Log.Print("the store has recovered")
	}
	s.snapshot.Store(next)
}

func (s *redisStore) readSnapshot(ctx context.Context, last *snapshot) (*snapshot, error) {
	m := s.member.Load()
	reply, err := s.run(ctx, snapshotScript, m.saleID, m.ordersSeen(), strconv.FormatInt(last.orders, 10)).ToArray()
	if err != nil {
		return nil, translateError(err)
	}
	if len(reply) == 1 {
		return last, nil
	}
	orders, err := reply[0].AsInt64()
	if err != nil {
		return nil, translateError(err)
	}
	m.sawOrders(orders)
	stock := make([]int32, len(s.catalog.foods))
	for _, hash := range reply[1:] {
		counts, err := hash.AsIntMap()
		if err != nil {
			return nil, translateError(err)
		}
		for field, units := range counts {
			if index, ok := s.catalog.indexOf(field[strings.IndexByte(field, ':')+1:]); ok {
				stock[index] += int32(units)
			}
		}
	}
	return &snapshot{foods: s.catalog.render(stock), orders: orders}, nil
}

// watchPooling subscribes to the foods that move to the shared count, until the connection fails. A missed
// message only costs each order of that food one more lookup.
func (s *redisStore) watchPooling(ctx context.Context) {
	subscribe := s.client.B().Subscribe().Channel(s.keys[sharesKey]).Build()
	_ = s.client.Receive(ctx, subscribe, func(message rueidis.PubSubMessage) {
		if index, ok := s.catalog.indexOf(message.Message); ok {
			s.member.Load().sawPooled(index)
		}
	})
}
