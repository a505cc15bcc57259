package indexer

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/schema"
)

// A partition spans about an eighth of the retention or of the backlog: few enough for a read to
// visit them all, and small enough that dropping one keeps the disk level.
const (
	partitionsPerSpan = 8
	fewestBlocks      = 16
	mostBlocks        = 1 << 16
	// usualBlockTime and usualRetention stand in until better is known.
	usualBlockTime = 10 * time.Second
	usualRetention = 24 * time.Hour
)

// indexAtDistance is how near the head a partition that is still filling gets its indexes.
const indexAtDistance = 16

// load is the blocks of a move that go into one partition.
type load struct {
	partition    schema.Partition
	blocks       []schema.IndexBlock
	buildIndexes bool
}

func (l load) write(ctx context.Context, tx *schema.Tx) error {
	if err := tx.AppendBlocks(ctx, l.partition, l.blocks); err != nil || !l.buildIndexes {
		return err
	}
	return tx.BuildIndexes(ctx, l.partition)
}

// placeBlocks shares a move's blocks out among partitions, and attaches those that are missing.
func (ix *Indexer) placeBlocks(ctx context.Context, lease schema.Lease, at *position, next *move) ([]load, error) {
	if len(next.blocks) == 0 {
		return nil, nil
	}
	blocksOf := map[uint64][]schema.IndexBlock{}
	for _, block := range next.blocks {
		i := slices.IndexFunc(at.partitions, func(p schema.Partition) bool { return block.Number < p.End })
		if i < 0 {
			i = len(at.partitions)
		}
		if i == len(at.partitions) || block.Number < at.partitions[i].First {
			span, err := ix.partitionSpan(ctx, at, block.Header, *next.head)
			if err != nil {
				return nil, err
			}
			p := schema.Partition{ChainID: ix.ChainID, First: block.Number, End: block.Number + span}
			if i < len(at.partitions) {
				p.End = min(p.End, at.partitions[i].First)
			}
			if err := ix.Store.WriteUnder(ctx, lease, func(tx *schema.Tx) error { return tx.AddPartition(ctx, p) }); err != nil {
				return nil, err
			}
			at.partitions = slices.Insert(at.partitions, i, p) // it stays even if the move is rolled back and tried again
		}
		blocksOf[at.partitions[i].First] = append(blocksOf[at.partitions[i].First], block)
	}

	tip := next.marks.Indexed.Number
	var loads []load
	for _, p := range at.partitions {
		due := !p.HasIndexes && (p.End <= tip+1 || p.First <= tip && tip+indexAtDistance >= next.head.Number)
		if blocks := blocksOf[p.First]; due || len(blocks) > 0 {
			loads = append(loads, load{p, blocks, due})
		}
	}
	return loads, nil
}

func (ix *Indexer) partitionSpan(ctx context.Context, at *position, first, head chain.Header) (uint64, error) {
	oldest, err := ix.indexedAt(ctx, at, at.Oldest)
	if err != nil {
		return 0, err
	}
	blockTime := usualBlockTime
	if from := cmp.Or(oldest, &first); head.Number >= from.Number+fewestBlocks && head.Time >= from.Time {
		seconds := float64(head.Time-from.Time) / float64(head.Number-from.Number)
		blockTime = time.Duration(min(max(seconds, 0.001), 3600) * float64(time.Second))
	}
	kept := uint64(cmp.Or(ix.Retention, usualRetention) / blockTime)
	backlog := head.Number - min(head.Number, first.Number)
	return min(max(max(kept, backlog)/partitionsPerSpan, fewestBlocks), mostBlocks), nil
}
