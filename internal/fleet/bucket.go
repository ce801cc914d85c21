package fleet

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"flashjudge/scenario"
)

const (
	// storeTTL expires the objects of a fleet whose processes were all killed.
	storeTTL = 48 * time.Hour
	// clusterReplicas is the minimum that keeps a quorum when one node stops.
	clusterReplicas = 3
	// codeNotClustered is a single server's answer to a request for replicas.
	codeNotClustered jetstream.ErrorCode = 10074

	// bytesPerBuyer is about three times what the requests of an average buyer take in a history.
	bytesPerBuyer = 512
	// bytesPerWorker covers the echo, the samples of failed replies, and the store's metadata.
	bytesPerWorker = 64 << 10
	// bytesPerHoldSecond covers the last buyers of a sale with holds, who poll until the holds expire.
	bytesPerHoldSecond = 256 << 10
)

// storageNeeded estimates the peak bytes that a run keeps in one replica of the object store.
func storageNeeded(run *scenario.Run, workers int) (int64, error) {
	var setup bytes.Buffer
	if err := gob.NewEncoder(&setup).Encode(run.Setup); err != nil {
		return 0, err
	}
	size := int64(workers)*int64(bytesPerWorker+setup.Len()) + int64(run.Settings.Hold.Seconds()*bytesPerHoldSecond)
	for _, user := range run.RushUsers {
		// Take the larger of a user's login and history: a worker deletes its job before it uploads.
		size += int64(max(bytesPerBuyer, 2*(len(user.Name)+len(user.Password))))
	}
	return size, nil
}

// createStore creates an empty object store with room for size bytes, replacing any earlier one. If a
// cluster cannot replicate it, it gets one replica and warn receives the reason.
func (c *client) createStore(ctx context.Context, disconnectTimeout time.Duration, size int64, warn func(string)) (*objectStore, error) {
	s := &objectStore{client: c, disconnectTimeout: disconnectTimeout}
	if err := s.remove(ctx); err != nil {
		return nil, err
	}
	account, err := c.account(ctx, disconnectTimeout)
	if err != nil {
		return nil, err
	}
	replicationErr := s.create(ctx, account, size, clusterReplicas)
	if !errors.As(replicationErr, new(permanentError)) {
		return s, replicationErr
	}
	if err := s.create(ctx, account, size, 1); err != nil {
		return nil, fmt.Errorf("%w; this run needs a JetStream stream with %s of file storage, and a smaller dataset needs less",
			err, humanize.IBytes(uint64(size)))
	}
	if !errors.Is(replicationErr, &jetstream.APIError{ErrorCode: codeNotClustered}) {
		warn(fmt.Sprintf("The object store has one replica, so the run is lost if that NATS node stops. Creating %d replicas failed: %v", clusterReplicas, replicationErr))
	}
	return s, nil
}

// create returns a permanentError if the account or the servers do not allow such a store.
func (s *objectStore) create(ctx context.Context, account *jetstream.AccountInfo, size int64, replicas int) error {
	// A server counts every replica against an account's limit, unless the limit is for one tier.
	tier, tiered := account.Tiers[fmt.Sprint("R", replicas)]
	limit := tier.Limits.MaxStore
	if !tiered {
		tier, limit = account.Tier, account.Limits.MaxStore/int64(replicas)
	}
	config := jetstream.ObjectStoreConfig{Bucket: s.keys.name, TTL: storeTTL, Replicas: replicas, MaxBytes: size,
		Description: "the users and histories of a judge run, encrypted"}
	return s.withRetry(ctx, func(ctx context.Context) (err error) {
		// MaxBytes makes the server check the size against its limits and other streams' reservations.
		if s.bucket, err = s.jetStream.CreateOrUpdateObjectStore(ctx, config); err != nil {
			return permanentIfRejected(err)
		}
		// That check leaves out what streams with no reservation are using.
		free := max(0, limit-int64(tier.Store)/int64(replicas))
		if tier.Limits.MaxStore > 0 && free < size {
			if err := s.jetStream.DeleteObjectStore(ctx, config.Bucket); err != nil {
				return err
			}
			return permanentError{fmt.Errorf("the account has only %s of storage free", humanize.IBytes(uint64(free)))}
		}
		if tier.Limits.MaxBytesRequired {
			return nil
		}
		// The size is an estimate, so let a history exceed it.
		unlimited := config
		unlimited.MaxBytes = 0
		_, err = s.jetStream.UpdateObjectStore(ctx, unlimited)
		return err
	})
}

// account returns the account's JetStream limits and usage.
func (c *client) account(ctx context.Context, disconnectTimeout time.Duration) (info *jetstream.AccountInfo, err error) {
	err = c.retry(ctx, disconnectTimeout, func(ctx context.Context) (err error) {
		info, err = c.jetStream.AccountInfo(ctx)
		if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
			return c.notFound("JetStream", err)
		}
		return err
	})
	return info, err
}

// openStore opens the object store that the coordinator made.
func (c *client) openStore(ctx context.Context, disconnectTimeout time.Duration) (*objectStore, error) {
	s := &objectStore{client: c, disconnectTimeout: disconnectTimeout}
	err := s.withRetry(ctx, func(ctx context.Context) (err error) {
		s.bucket, err = c.jetStream.ObjectStore(ctx, c.keys.name)
		if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrBucketNotFound) {
			return c.notFound("the coordinator's store", err)
		}
		return permanentIfRejected(err)
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// notFound explains that JetStream or the store is missing from the domain in use.
func (c *client) notFound(what string, err error) error {
	if domain := c.jetStream.Options().Domain; domain != "" {
		return permanentError{fmt.Errorf("%s was not found in the domain %q (%w): check --nats-domain", what, domain, err)}
	}
	return permanentError{fmt.Errorf("%s was not found (%w): the account must have JetStream, "+
		"and behind a leaf node --nats-domain must name its domain", what, err)}
}

// removeStore deletes the object store, even if some other operation was denied.
func (c *client) removeStore(disconnectTimeout time.Duration) error {
	c.bulk.clearDenial()
	ctx, cancel := context.WithTimeout(context.Background(), disconnectTimeout)
	defer cancel()
	return (&objectStore{client: c, disconnectTimeout: disconnectTimeout}).remove(ctx)
}

func (s *objectStore) remove(ctx context.Context) error {
	return s.withRetry(ctx, func(ctx context.Context) error {
		if err := s.jetStream.DeleteObjectStore(ctx, s.keys.name); !errors.Is(err, jetstream.ErrBucketNotFound) {
			return permanentIfRejected(err)
		}
		return nil
	})
}
