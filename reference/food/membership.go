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
	errLost      = errors.New("the sale in Redis is lost or damaged, so its stock will not be sold again; start a node with --reset for a new sale")
	errOtherData = errors.New("the sale in Redis was started from other data; give every node the same --data, or use --reset or another --prefix")
	errReplaced  = errors.New("the sale in Redis was reset")
)

// translateError turns the errors of the scripts into ours.
func translateError(err error) error {
	if reply, ok := rueidis.IsRedisErr(err); ok {
		switch code, _, _ := strings.Cut(reply.Error(), " "); code {
		case "LOST":
			return errLost
		case "OTHER":
			return errOtherData
		case "REPLACED":
			return errReplaced
		}
	}
	return fmt.Errorf("the store failed: %w", err)
}

// membership is what a node knows of the sale that it joined.
type membership struct {
	saleID string // its id
	node   string // the number under which this node holds shares

	mu     sync.Mutex
	orders int64  // the most that Redis has reported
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

func (m *membership) sawPooled(place int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pooled[place/8] |= 1 << (place % 8)
}

func (m *membership) pooledBits() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return string(m.pooled)
}

// snapshot is the result of the last look at Redis.
type snapshot struct {
	foods  []byte
	orders int64 // how many there were; -1 if foods is missing
	err    error // while it is set, requests fail without waiting for Redis
}

func openRedisStore(ctx context.Context, env *reference.Env, m *catalog) (*redisStore, error) {
	client, err := reference.DialRedis(ctx, env.Redis)
	if err != nil {
		return nil, err
	}
	lists, err := reference.DialRedisTimeout(ctx, env.Redis, listTimeout)
	if err != nil {
		client.Close()
		return nil, err
	}
	s := &redisStore{env: env, catalog: m, client: client, listClient: lists}
	s.batcher.Send = s.send
	for _, name := range []string{"sale", "stock", "shares", "carts", "orders"} {
		s.keys = append(s.keys, env.Prefix+"food:"+name)
	}
	how := "start"
	if env.Reset {
		how = "reset"
	}
	if err := s.join(ctx, how); err != nil {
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

// join enters the sale in Redis. With "start" it makes one if there is none, with "reset" it always
// does, and with "follow" never.
func (s *redisStore) join(ctx context.Context, how string) error {
	key := reference.NewKey()
	args := []string{rand.Text(), string(key[:]), s.env.Data.Hash(), how, s.env.Stock}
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

// refresh renews the view, follows a reset made by another node, and logs each change of health.
func (s *redisStore) refresh(ctx context.Context) {
	last := s.snapshot.Load()
	next, err := s.readSnapshot(ctx, last)
	for errors.Is(err, errReplaced) {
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
		s.env.Log.Print("selling again")
	}
	s.snapshot.Store(next)
}

func (s *redisStore) readSnapshot(ctx context.Context, last *snapshot) (*snapshot, error) {
	m := s.member.Load()
	reply, err := s.run(ctx, lookScript, m.saleID, m.ordersSeen(), strconv.FormatInt(last.orders, 10)).ToArray()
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
			if place, ok := s.catalog.indexOf(field[strings.IndexByte(field, ':')+1:]); ok {
				stock[place] += int32(units)
			}
		}
	}
	return &snapshot{foods: s.catalog.render(stock), orders: orders}, nil
}

// watchPooling hears which foods have moved to the shared count, until the connection fails. A message
// that it misses costs each order of that food one more lookup, and nothing else.
func (s *redisStore) watchPooling(ctx context.Context) {
	subscribe := s.client.B().Subscribe().Channel(s.keys[sharesKey]).Build()
	_ = s.client.Receive(ctx, subscribe, func(message rueidis.PubSubMessage) {
		if place, ok := s.catalog.indexOf(message.Message); ok {
			s.member.Load().sawPooled(place)
		}
	})
}
