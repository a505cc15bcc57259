// Package watch reports the transfers of watched addresses. The rules are in package deposit.
//
// A Follower is a part of the chain writer's step, and a Backfiller reads earlier blocks beside it.
//
// Invariants:
//
//   - Watches are read after a step's blocks are fetched, so a block that is mined after a watch was
//     stored is matched against it. Only the writer sets coveredFrom, in the commit of a step that saw
//     the watch, and backfill goes down from there. So no block falls between the two.
//   - Transfers are read and changed inside one transaction under the chain's lease, and those take
//     turns. The writer and backfill cannot both report one, and neither makes the other plan again.
//   - Backfill commits only while the index still holds the block that vouched for its branch.
//   - Backfill asks no node for what the index holds: the tokens that its blocks moved.
//   - A block's addresses are looked up among the watches, never the other way round.
//   - A failed trace never fails a step. The block is stored as untraced, in the commit that reads it
//     without, and no watch is called complete there until it has been traced.
package watch
