package chain

import (
	"time"

	"github.com/ethereum/go-ethereum/common/hexutil"
)

// LowerHex is an address as users see it. Its own Hex method would add the checksum's capitals.
func LowerHex(address Address) string { return hexutil.Encode(address[:]) }

// lastSecond is the end of the year 9999, after which RFC 3339 cannot write a time.
const lastSecond = 253402300799

// Timestamp is a block's time as users see it.
func Timestamp(seconds uint64) time.Time { return time.Unix(int64(min(seconds, lastSecond)), 0).UTC() }
