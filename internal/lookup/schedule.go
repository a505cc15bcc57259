package lookup

import (
	"slices"
	"time"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/settle"
)

// firstDelay lets a transaction reach the pool, or a block, before anyone asks about it.
const firstDelay = 500 * time.Millisecond

var backoff = delay.Backoff{First: firstDelay, Longest: 5 * time.Minute, More: 0.25}

// Wanted reports whether the nodes may know something of the request that the index does not.
func Wanted(request *settle.Request) bool {
	return len(request.Questions()) > 0 || isOpen(request) || request.Trail() != nil
}

// isOpen reports whether the request may still land, and lacks a winner or the transaction behind a hash.
func isOpen(request *settle.Request) bool {
	return request.State.MayStillLand && (request.State.Inclusion == nil || hasBareHash(request))
}

// First is the look-up that a new or changed request is owed.
func First(request *settle.Request) schema.Task {
	if hasBareHash(request) { // a replacement would push it out of the pool unseen
		return schema.Task{RequestID: request.ID}
	}
	return schema.Task{RequestID: request.ID, Delay: firstDelay}
}

// Repeat is the next try of a task, after a doubled and jittered delay.
func Repeat(task schema.Task) schema.Task {
	return schema.Task{RequestID: task.RequestID, Rounds: task.Rounds + 1, Delay: backoff.After(task.Rounds)}
}

func hasBareHash(request *settle.Request) bool {
	return slices.ContainsFunc(request.Terms.Hashes, func(saved settle.SavedHash) bool { return saved.Tx == nil })
}
