package seat

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis"

	"flashjudge/reference"
)

const (
	syncInterval     = 500 * time.Millisecond // how often a node reads all seats from MySQL
	fastSyncInterval = 10 * time.Millisecond  // the same, while the board is watched and Redis brings no news
	idleToReadRatio  = 10                     // keeps reading a large venue to a tenth of the time
	maxIdle          = 3 * time.Second        // one stalled read must not freeze the board
	resetDelay       = syncInterval + syncInterval/2
)

var errOtherData = errors.New("the sale was reset with other data; restart this node with that data")

// generation is a node's view of a sale from one reset to the next. Each round has Redis keys of its
// own, so nothing that was sold before a reset is refused after it.
type generation struct {
	saleRow
	view  *seatView
	cache *cache // nil if it is off
	err   error  // why this node can take no part
}

// follower keeps a node in step with MySQL, in the background.
type follower struct {
	current atomic.Pointer[generation]

	env      *reference.Env
	db       *database
	redis    rueidis.Client // nil if the cache is off
	dataHash string
	stop     func()

	readBuffer []seatState
	readEnd    instant
	minIdle    time.Duration // the least time until the next read
	failing    bool
}

func openMySQLStore(ctx context.Context, env *reference.Env, v *venue) (store, error) {
	db, err := openDatabase(ctx, env, v)
	if err != nil {
		return nil, err
	}
	f := &follower{env: env, db: db, dataHash: env.Data.Hash(), readBuffer: make([]seatState, len(v.seats)), stop: func() {}}
	f.current.Store(new(generation))
	if err := f.start(ctx); err != nil {
		f.close()
		return nil, err
	}
	return &mysqlStore{db, f}, nil
}

func (f *follower) start(ctx context.Context) (err error) {
	if f.env.Redis != "" {
		if f.redis, err = reference.DialRedis(ctx, f.env.Redis); err != nil {
			return err
		}
	}
	replaced, err := f.db.join(ctx, f.dataHash, f.env.Reset)
	if replaced {
		time.Sleep(resetDelay) // by the time that this node answers, the running ones know of the reset
	}
	if err == nil {
		err = f.refresh(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot open the sale in MySQL: %w", err)
	}
	f.stop = reference.Repeat(fastSyncInterval, f.tick)
	return nil
}

func (f *follower) tick(ctx context.Context) {
	r, wait := f.current.Load(), syncInterval
	if !f.failing && r.view.recentlyRead() && !r.cache.isUp() {
		wait = fastSyncInterval
	}
	if now() < f.readEnd+max(wait, f.minIdle) {
		return
	}
	start := now()
	err := f.refresh(ctx)
	f.readEnd, f.minIdle = now(), 0
	switch {
	case err == nil:
		f.minIdle = min(idleToReadRatio*(f.readEnd-start), maxIdle)
		if f.failing {
			f.env.Log.Print("MySQL is back")
		}
	case !f.failing && ctx.Err() == nil:
		f.env.Log.Printf("MySQL failed: %v", err)
	}
	f.failing = err != nil
}

// refresh corrects the board, and follows a reset.
func (f *follower) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	for {
		r, start := f.current.Load(), now()
		if err := f.db.readSeats(ctx, f.readBuffer); err != nil {
			return err
		}
		// Read second, the sale proves that no reset came before or during the read of the seats.
		s, err := f.db.readSale(ctx)
		if err != nil {
			return err
		}
		if s == r.saleRow {
			r.view.reconcile(f.readBuffer, start)
			return r.err
		}
		f.current.Store(f.newGeneration(s))
		r.cache.close()
	}
}

func (f *follower) newGeneration(s saleRow) *generation {
	r := &generation{saleRow: s, view: newSeatView(len(f.readBuffer))}
	if s.dataHash != f.dataHash {
		r.err = errOtherData
		return r
	}
	f.env.Signer.SetKey(s.key)
	if f.redis != nil {
		r.cache = startCache(f.redis, fmt.Sprintf("%sseat:%x", f.env.Prefix, s.generationID), r.view, f.env.Log)
	}
	return r
}

func (f *follower) close() {
	f.stop()
	f.current.Load().cache.close()
	if f.redis != nil {
		f.redis.Close()
	}
	_ = f.db.db.Close() // every change has been answered, so none can be lost
}
