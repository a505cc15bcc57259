package schema

import (
	"encoding/binary"

	"github.com/finalityd/finalityd/internal/chain"
)

// addressKey puts an address's transfers side by side in an index, in the order of their blocks. It is
// part of the storage format. Addresses are told apart by their last bytes, the very last counting most,
// since vanity and system addresses share the first. Keys only locate, and their sum cannot overflow.
func addressKey(address chain.Address, height uint64) int64 {
	return int64(1<<63|binary.LittleEndian.Uint64(address[12:])>>8<<7) + int64(height)
}
