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
)

const (
	// pieceSize is the unit in which a file is encrypted, buffered and retried. From 1 MiB on, the server
	// asks readers for flow control replies, which would need one more permission.
	pieceSize = 896 << 10
	// maxChunk is the largest message of a piece. It is small because a leaf node or a hub on the
	// way may have a lower max_payload than the server that this process sees.
	maxChunk = 32 << 10
)

// objectStore keeps encrypted files in the fleet's NATS object store.
type objectStore struct {
	*client
	bucket            jetstream.ObjectStore
	disconnectTimeout time.Duration
}

// withRetry retries a step on the object store.
func (s *objectStore) withRetry(ctx context.Context, step func(context.Context) error) error {
	if err := s.retry(ctx, s.disconnectTimeout, step); err != nil {
		return fmt.Errorf("the NATS object store failed: %w", err)
	}
	return nil
}

// checkConsumerDelete fails if the NATS user may not delete consumers. Reading an object deletes
// one in the background, so that denial could otherwise surface only after the sale has begun.
func (s *objectStore) checkConsumerDelete(ctx context.Context) error {
	return s.withRetry(ctx, func(ctx context.Context) error {
		if err := s.jetStream.DeleteConsumer(ctx, "OBJ_"+s.keys.name, "none"); !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return err
		}
		return nil
	})
}

// file is an io.Writer or io.Reader over a file's pieces.
type file struct {
	*objectStore
	ctx          context.Context
	name         string
	next, pieces int
	buffer       bytes.Buffer
	unread       []byte // in buffer
	err          error  // why the last piece could not be read
}

func (f *file) nextPiece() string {
	f.next++
	return fmt.Sprintf("%s/%d", f.name, f.next)
}

// put stores what write writes, and returns the number of pieces.
func (s *objectStore) put(ctx context.Context, name string, write func(io.Writer) error) (pieces int, err error) {
	f := &file{objectStore: s, ctx: ctx, name: name}
	w := bufio.NewWriterSize(f, pieceSize)
	if err = write(w); err == nil {
		err = w.Flush()
	}
	return f.next, err
}

func (f *file) Write(p []byte) (n int, err error) {
	for n < len(p) {
		name := f.nextPiece()
		size := min(len(p)-n, pieceSize)
		sealed := f.keys.seal(p[n:n+size], name)
		if err := f.withRetry(f.ctx, func(ctx context.Context) error { return f.upload(ctx, name, sealed) }); err != nil {
			return n, err
		}
		n += size
	}
	return n, nil
}

// upload stores one piece. If a chunk finds no stream leader, nats.go waits and sends it again, out
// of order and from a buffer that it has reused, and then reports success. So a piece that took
// long enough for that to happen is read back, which checks its digest.
func (f *file) upload(ctx context.Context, name string, sealed []byte) error {
	started := time.Now()
	options := &jetstream.ObjectMetaOptions{ChunkSize: uint32(min(maxChunk, f.bulk.MaxPayload()/2))}
	stored, err := f.bucket.Put(ctx, jetstream.ObjectMeta{Name: name, Opts: options}, bytes.NewReader(sealed))
	if err != nil || time.Since(started) < jetstream.DefaultPubRetryWait {
		return err
	}
	read, err := f.download(ctx, name)
	if err == nil && read.NUID != stored.NUID {
		return errors.New("a replica still has an earlier upload")
	}
	return err
}

// download reads one piece into the buffer.
func (f *file) download(ctx context.Context, name string) (*jetstream.ObjectInfo, error) {
	piece, err := f.bucket.Get(ctx, name)
	if err != nil {
		return nil, err
	}
	defer piece.Close()
	f.buffer.Reset()
	if _, err := f.buffer.ReadFrom(piece); err != nil {
		return nil, err
	}
	return piece.Info()
}

// consume returns a reader of a file, which deletes each piece once it is read.
func (s *objectStore) consume(ctx context.Context, name string, pieces int) *file {
	return &file{objectStore: s, ctx: ctx, name: name, pieces: pieces}
}

func (f *file) Read(p []byte) (n int, err error) {
	if len(f.unread) == 0 {
		if f.next >= f.pieces {
			return 0, io.EOF
		}
		if f.unread, f.err = f.fetch(f.nextPiece()); f.err != nil {
			return 0, f.err
		}
	}
	n = copy(p, f.unread)
	f.unread = f.unread[n:]
	return n, nil
}

func (f *file) fetch(name string) (plaintext []byte, err error) {
	err = f.withRetry(f.ctx, func(ctx context.Context) error {
		_, err := f.download(ctx, name)
		if err != nil {
			return err
		}
		if plaintext, err = f.keys.open(f.buffer.Bytes(), name); err == nil {
			_ = f.bucket.Delete(ctx, name) // if this fails, the piece is deleted with the bucket
		}
		return err
	})
	return plaintext, err
}
