package fleet

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"flashjudge/scenario"
)

const (
	// pieceSize is how much of a file is sealed, held in memory, or sent again, at once.
	pieceSize = 2 << 20
	// shelfLife clears what a fleet leaves if all its processes are killed.
	shelfLife = 48 * time.Hour
	// A try that runs out of time gets twice as long, as the network may only be slow.
	firstTry, longestTry = 2 * time.Second, time.Minute
)

// shelf keeps sealed files in the fleet's object store.
type shelf struct {
	*link
	store    jetstream.ObjectStore
	patience time.Duration
}

func (l *link) makeShelf(ctx context.Context, patience time.Duration) (*shelf, error) {
	s := &shelf{link: l, patience: patience}
	return s, s.persist(ctx, func(ctx context.Context) (err error) {
		s.store, err = l.jet.CreateOrUpdateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: l.keys.name, TTL: shelfLife,
			Description: "the users and histories of a judge run, encrypted"})
		return err
	})
}

func (l *link) findShelf(ctx context.Context, patience time.Duration) (*shelf, error) {
	s := &shelf{link: l, patience: patience}
	return s, s.persist(ctx, func(ctx context.Context) (err error) {
		s.store, err = l.jet.ObjectStore(ctx, l.keys.name)
		return err
	})
}

func (l *link) removeShelf(patience time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return (&shelf{link: l, patience: patience}).persist(ctx, func(ctx context.Context) error {
		if err := l.jet.DeleteObjectStore(ctx, l.keys.name); !errors.Is(err, jetstream.ErrBucketNotFound) {
			return err
		}
		return nil
	})
}

// persist tries a step again through a break in the connection.
func (s *shelf) persist(ctx context.Context, step func(context.Context) error) error {
	for limit, failures := firstTry, 0; ; {
		try, cancel := context.WithTimeout(ctx, limit)
		err := step(try)
		slow := try.Err() != nil
		if cancel(); err == nil {
			return nil
		}
		if slow {
			limit *= 2
		} else {
			failures++
		}
		hopeless := limit > longestTry || time.Duration(failures)*beatEvery > s.patience || s.bulk.IsClosed()
		if hopeless || !scenario.Pause(ctx, beatEvery) {
			return fmt.Errorf("the NATS object store failed: %w", err)
		}
	}
}

// file is one being written or read, piece by piece.
type file struct {
	*shelf
	ctx          context.Context
	name         string
	next, pieces int
	buffer       bytes.Buffer
	unread       []byte // in buffer
}

func (f *file) nextPiece() string {
	f.next++
	return fmt.Sprintf("%s/%d", f.name, f.next)
}

// put stores what write writes, and returns the number of pieces.
func (s *shelf) put(ctx context.Context, name string, write func(io.Writer) error) (pieces int, err error) {
	f := &file{shelf: s, ctx: ctx, name: name}
	w := bufio.NewWriterSize(f, pieceSize)
	if err = write(w); err == nil {
		err = w.Flush()
	}
	return f.next, err
}

func (f *file) Write(p []byte) (n int, err error) {
	for n < len(p) {
		name, size := f.nextPiece(), min(len(p)-n, pieceSize)
		sealed := f.keys.seal(p[n:n+size], name)
		if err := f.persist(f.ctx, func(ctx context.Context) error {
			_, err := f.store.PutBytes(ctx, name, sealed)
			return err
		}); err != nil {
			return n, err
		}
		n += size
	}
	return n, nil
}

// take reads a file, and removes it as it goes.
func (s *shelf) take(ctx context.Context, name string, pieces int) io.Reader {
	return &file{shelf: s, ctx: ctx, name: name, pieces: pieces}
}

func (f *file) Read(p []byte) (n int, err error) {
	if len(f.unread) == 0 {
		if f.next >= f.pieces {
			return 0, io.EOF
		}
		if f.unread, err = f.fetch(f.nextPiece()); err != nil {
			return 0, err
		}
	}
	n = copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *file) fetch(name string) (plain []byte, err error) {
	err = f.persist(f.ctx, func(ctx context.Context) error {
		piece, err := f.store.Get(ctx, name)
		if err != nil {
			return err
		}
		defer piece.Close()
		f.buffer.Reset()
		if _, err := f.buffer.ReadFrom(piece); err != nil {
			return err
		}
		if plain, err = f.keys.open(f.buffer.Bytes(), name); err == nil {
			_ = f.store.Delete(ctx, name) // at worst it goes with the bucket
		}
		return err
	})
	return plain, err
}
