package fleet

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/internal/testchain"
)

const (
	finalityLag  = 5
	deepestReorg = 3
	reorgEvery   = 8
)

// Mine makes a block of the node's pool at each interval until ctx ends, with finality a few blocks behind.
// Now and then it forks instead, and at times forgets the undone transactions, which only a broadcast brings back.
func Mine(ctx context.Context, node *testchain.Node, interval time.Duration, random *rand.Rand) error {
	for delay.Sleep(ctx, interval) {
		head := node.Head().NumberU64()
		if head > finalityLag && random.IntN(reorgEvery) == 0 {
			if err := fork(node, 1+random.IntN(deepestReorg)); err != nil {
				return err
			}
			if random.IntN(3) == 0 {
				node.ClearPool()
			}
		} else if _, err := node.MinePool(); err != nil {
			return err
		}
		node.Finalize(node.Block(head - min(head, finalityLag)))
	}
	return nil
}

func fork(node *testchain.Node, depth int) error {
	tip, err := node.BuildEmpty(node.Block(node.Head().NumberU64()-uint64(depth)), depth+1)
	if err != nil {
		return err
	}
	return node.SetHead(tip)
}
