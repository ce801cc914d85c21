package seat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"

	"flashjudge/api/seat/seatmap"
	"flashjudge/reference"
)

// listTimeout allows for reading every order or every seat.
const listTimeout = 30 * time.Second

// mysqlStore keeps a sale in MySQL, for any number of nodes. Only MySQL grants a hold or an order. Redis
// refuses most attempts before they reach it, and these rules keep its refusals correct:
//
//   - A claim in Redis expires no later than its hold in MySQL.
//   - A claim is removed before its hold is released, and before its attempt is refused.
//   - A request that does not know whether its claim exists gets 503.
//   - A seat is marked as sold only after MySQL has sold it.
type mysqlStore struct {
	env      *reference.Env
	db       *database
	redis    rueidis.Client // nil if the cache is off
	dataHash string
	current  atomic.Pointer[generation]
	stopSync func()

	// Only the background sync uses these.
	readBuffer []seatState
	readEnd    instant
	minIdle    time.Duration // until the next read
	failing    bool
}

func (s *mysqlStore) hold(_ *reference.Call, h *hold, length time.Duration) error {
	gen := s.current.Load()
	if gen.err != nil {
		return gen.err
	}
	claimed, err := gen.cache.claim(*h, length)
	switch {
	case errors.Is(err, errNotSent): // go on without the cache
	case err != nil:
		return err
	case !claimed:
		return reference.ErrSoldOut
	}
	h.cached = claimed

	ctx, cancel := reference.StoreContext()
	defer cancel()
	start := now()
	err = s.db.hold(ctx, *h, length)
	if err == nil {
		gen.view.apply(h.seats, seatState{h.key, start + length}, now())
	} else if claimed {
		gen.cache.sell(gen.view.sold(h.seats)) // refills a cache that was emptied
		err = cmp.Or(gen.cache.free(*h), err)  // if the claim may remain, answer 503 instead of refusing
	}
	return err
}

func (s *mysqlStore) release(_ *reference.Call, h hold) error {
	gen := s.current.Load()
	if gen.err != nil {
		return gen.err
	}
	if h.cached {
		if err := gen.cache.free(h); err != nil {
			return err
		}
	}
	ctx, cancel := reference.StoreContext()
	defer cancel()
	err := s.db.release(ctx, h)
	if err == nil {
		gen.view.apply(h.seats, seatState{h.key, 0}, now())
	}
	return err
}

func (s *mysqlStore) order(_ *reference.Call, h hold) error {
	gen := s.current.Load() // loaded first, so that a concurrent reset cannot put this order in the next generation
	if gen.err != nil {
		return gen.err
	}
	ctx, cancel := reference.StoreContext()
	defer cancel()
	err := s.db.order(ctx, h)
	if err == nil {
		gen.view.apply(h.seats, seatState{h.key, forever}, now())
		gen.cache.sell(h.seats)
	}
	return err
}

func (s *mysqlStore) states(first int, into []seatmap.State) {
	s.current.Load().view.states(first, into)
}

func (s *mysqlStore) orders(_ *reference.Call, user int32) ([]order, error) {
	if err := s.current.Load().err; err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), listTimeout)
	defer cancel()
	return s.db.orders(ctx, user)
}

const (
	syncInterval     = 500 * time.Millisecond // how often a node reads all seats from MySQL
	fastSyncInterval = 10 * time.Millisecond  // the same, while maps are being read and Redis is off or down
	idleToReadRatio  = 10                     // limits the time spent reading a large venue to about a tenth
	maxIdle          = 3 * time.Second        // so that one slow read does not freeze the view
	resetDelay       = syncInterval + syncInterval/2
)

var errOtherData = errors.New("the sale was reset with other data; restart this node with that data")

// generation is a node's state from one reset to the next. Each has its own Redis keys, so a seat that was
// sold before a reset is not refused after it.
type generation struct {
	saleRow
	view  *seatView
	cache *cache // nil if it is off
	err   error  // why this node cannot serve the sale
}

func openMySQLStore(ctx context.Context, env *reference.Env, v *venue) (store, error) {
	db, err := openDatabase(ctx, env, v)
	if err != nil {
		return nil, err
	}
	s := &mysqlStore{env: env, db: db, dataHash: env.Data.Hash(), readBuffer: make([]seatState, len(v.seats)), stopSync: func() {}}
	s.current.Store(new(generation))
	if err := s.start(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *mysqlStore) start(ctx context.Context) (err error) {
	if s.env.Redis != "" {
		if s.redis, err = reference.DialRedis(ctx, s.env.Redis, reference.StoreTimeout); err != nil {
			return err
		}
	}
	replaced, err := s.db.join(ctx, s.dataHash, s.env.Reset)
	if replaced {
		time.Sleep(resetDelay) // let the running nodes see the reset before this one serves
	}
	if err == nil {
		err = s.refresh(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot open the sale in MySQL: %w", err)
	}
	s.stopSync = reference.Repeat(fastSyncInterval, s.tick)
	return nil
}

func (s *mysqlStore) tick(ctx context.Context) {
	gen := s.current.Load()
	wait := syncInterval
	if !s.failing && gen.view.recentlyRead() && !gen.cache.isUp() {
		wait = fastSyncInterval
	}
	if now() < s.readEnd+max(wait, s.minIdle) {
		return
	}
	start := now()
	err := s.refresh(ctx)
	s.readEnd = now()
	s.minIdle = 0
	switch {
	case err == nil:
		s.minIdle = min(idleToReadRatio*(s.readEnd-start), maxIdle)
		if s.failing {
			s.env.Log.Print("MySQL is back")
		}
	case !s.failing && ctx.Err() == nil:
		s.env.Log.Printf("MySQL failed: %v", err)
	}
	s.failing = err != nil
}

// refresh reconciles the view with MySQL, and starts a new generation after a reset.
func (s *mysqlStore) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	for {
		gen := s.current.Load()
		start := now()
		if err := s.db.readSeats(ctx, s.readBuffer); err != nil {
			return err
		}
		// Read the sale after the seats. If it is unchanged, no reset came before or during that read.
		row, err := s.db.readSale(ctx)
		if err != nil {
			return err
		}
		if row == gen.saleRow {
			gen.view.reconcile(s.readBuffer, start)
			return gen.err
		}
		s.current.Store(s.newGeneration(row))
		gen.cache.close()
	}
}

func (s *mysqlStore) newGeneration(row saleRow) *generation {
	gen := &generation{saleRow: row, view: newSeatView(len(s.readBuffer))}
	if row.dataHash != s.dataHash {
		gen.err = errOtherData
		return gen
	}
	s.env.Signer.SetKey(row.key)
	if s.redis != nil {
		gen.cache = startCache(s.redis, fmt.Sprintf("%sseat:%x", s.env.Prefix, row.generationID), gen.view, s.env.Log)
	}
	return gen
}

func (s *mysqlStore) close() {
	s.stopSync()
	s.current.Load().cache.close()
	if s.redis != nil {
		s.redis.Close()
	}
	_ = s.db.db.Close() // every change has been answered, so none can be lost
}
