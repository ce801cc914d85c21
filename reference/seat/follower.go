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
	readEvery     = 500 * time.Millisecond // how often a node reads all seats from MySQL
	readOften     = 10 * time.Millisecond  // the same, while the board is watched and Redis brings no news
	restsPerRead  = 10                     // keeps reading a large venue to a tenth of the time
	maxRest       = 3 * time.Second        // one stalled read must not freeze the board
	resetPatience = readEvery + readEvery/2
)

var errOtherData = errors.New("the sale was reset with other data; restart this node with that data")

// round is a node's view of a sale from one reset to the next. Each round has Redis keys of its
// own, so nothing that was sold before a reset is refused after it.
type round struct {
	sale
	board *board
	cache *cache // nil if it is off
	err   error  // why this node can take no part
}

// follower keeps a node in step with MySQL, in the background.
type follower struct {
	current atomic.Pointer[round]

	env      *reference.Env
	source   *database
	redis    rueidis.Client // nil if the cache is off
	dataHash string
	stop     func()

	read    []slot
	readEnd moment
	rest    time.Duration // the least time until the next read
	failing bool
}

func openShared(ctx context.Context, env *reference.Env, v *venue) (store, error) {
	db, err := openDatabase(ctx, env, v)
	if err != nil {
		return nil, err
	}
	f := &follower{env: env, source: db, dataHash: env.Data.Hash(), read: make([]slot, len(v.seats)), stop: func() {}}
	f.current.Store(new(round))
	if err := f.start(ctx); err != nil {
		f.close()
		return nil, err
	}
	return &shared{db, f}, nil
}

func (f *follower) start(ctx context.Context) (err error) {
	if f.env.Redis != "" {
		if f.redis, err = reference.DialRedis(ctx, f.env.Redis); err != nil {
			return err
		}
	}
	replaced, err := f.source.join(ctx, f.dataHash, f.env.Reset)
	if replaced {
		time.Sleep(resetPatience) // by the time that this node answers, the running ones know of the reset
	}
	if err == nil {
		err = f.refresh(ctx)
	}
	if err != nil {
		return fmt.Errorf("cannot open the sale in MySQL: %w", err)
	}
	f.stop = reference.Repeat(readOften, f.tick)
	return nil
}

func (f *follower) tick(ctx context.Context) {
	r, wait := f.current.Load(), readEvery
	if !f.failing && r.board.watched() && !r.cache.isUp() {
		wait = readOften
	}
	if now() < f.readEnd+max(wait, f.rest) {
		return
	}
	start := now()
	err := f.refresh(ctx)
	f.readEnd, f.rest = now(), 0
	switch {
	case err == nil:
		f.rest = min(restsPerRead*(f.readEnd-start), maxRest)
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
		if err := f.source.readSlots(ctx, f.read); err != nil {
			return err
		}
		// Read second, the sale proves that no reset came before or during the read of the seats.
		s, err := f.source.sale(ctx)
		if err != nil {
			return err
		}
		if s == r.sale {
			r.board.correct(f.read, start)
			return r.err
		}
		f.current.Store(f.newRound(s))
		r.cache.close()
	}
}

func (f *follower) newRound(s sale) *round {
	r := &round{sale: s, board: newBoard(len(f.read))}
	if s.dataHash != f.dataHash {
		r.err = errOtherData
		return r
	}
	f.env.Signer.SetKey(s.key)
	if f.redis != nil {
		r.cache = startCache(f.redis, fmt.Sprintf("%sseat:%x", f.env.Prefix, s.round), r.board, f.env.Log)
	}
	return r
}

func (f *follower) close() {
	f.stop()
	f.current.Load().cache.close()
	if f.redis != nil {
		f.redis.Close()
	}
	_ = f.source.db.Close() // every change has been answered, so none can be lost
}
