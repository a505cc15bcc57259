package indexer

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/schema"
)

const (
	// sievePage is how many stored keys one step reads: a few milliseconds' worth.
	sievePage = 10_000
	// falsePasses is the share of unclaimed keys that one filter lets through when it is full.
	falsePasses = 0.005
)

// filterSizes are the keys that each filter takes before the next is made, in 28 MB at most. The last
// takes all the rest, and lets more through the fuller it gets.
var filterSizes = [...]uint{1 << 15, 1 << 19, 1 << 22, 1 << 24}

// sieve holds back a block's keys that no request has claimed, which is nearly all of them, so that
// they need not be looked up in an index that grows with the ledger.
//
// It never holds back a stored key. Only the lease's holder stores keys, and it adds them here before
// it commits; those from before the lease are read in pages, and pass unseen until then.
type sieve struct {
	lease    schema.Lease
	revision int64
	// Stored keys from unread on have not been read, unless the sieve is whole.
	unread chain.Key
	whole  bool

	filters []*bloom.BloomFilter
	room    uint // in the last filter
}

// keepUp reads a page of stored keys, if any is left. It starts again under another lease, or on a
// database that has gone back in time.
func (s *sieve) keepUp(ctx context.Context, store *schema.Store, lease schema.Lease, c *schema.Chain) error {
	if s.lease != lease || c.Revision < s.revision {
		*s = sieve{lease: lease, unread: math.MinInt64}
	}
	if s.revision = c.Revision; s.whole {
		return nil
	}
	page, err := schema.Get(ctx, store, func(r schema.Reader) (schema.KeyPage, error) { return r.ClaimedKeys(ctx, c.ID, s.unread, sievePage) })
	if err != nil {
		return err
	}
	for _, key := range page.Keys {
		s.add(key)
	}
	s.unread, s.whole = page.Through+1, page.Through == math.MaxInt64
	return nil
}

func (s *sieve) add(key chain.Key) {
	if s.room == 0 && len(s.filters) < len(filterSizes) {
		s.room = filterSizes[len(s.filters)]
		s.filters = append(s.filters, bloom.NewWithEstimates(s.room, falsePasses))
	}
	s.room = max(s.room, 1) - 1
	s.filters[len(s.filters)-1].Add(bytesOf(key))
}

// passes reports whether a request may have claimed the key.
func (s *sieve) passes(key chain.Key) bool {
	return !s.whole && key >= s.unread || slices.ContainsFunc(s.filters, func(filter *bloom.BloomFilter) bool { return filter.Test(bytesOf(key)) })
}

func bytesOf(key chain.Key) []byte {
	return binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(key))
}
