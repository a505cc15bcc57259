package deposit

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
)

func TestIdenticalTokenLogsAreRankedWithinTheirTransaction(t *testing.T) {
	paid := chain.Transfer{Asset: chain.ERC20, Token: chain.Address{1}, From: chain.Address{2}, To: chain.Address{3}}
	paid.Amount.SetUint64(7)
	headers := []chain.Header{{Ref: chain.Ref{Number: 4}}, {Ref: chain.Ref{Number: 5}}, {Ref: chain.Ref{Number: 7}}}
	readings := ReadTokens(headers, []TokenLog{
		{paid, 4, chain.Hash{1}, 0}, {paid, 4, chain.Hash{1}, 1}, {paid, 4, chain.Hash{2}, 2}, {paid, 7, chain.Hash{3}, 0},
	})
	ranks := map[uint64][]uint32{}
	for _, reading := range readings {
		for _, movement := range reading.Movements {
			ranks[reading.Number] = append(ranks[reading.Number], movement.Rank)
		}
	}
	require.Equal(t, map[uint64][]uint32{4: {0, 1, 0}, 7: {0}}, ranks)
}

func TestATransferInABlockPastTheYear9999CanBeWritten(t *testing.T) {
	_, err := json.Marshal(entryOf(&Watch{}, &chain.Header{Time: 1 << 41}, &Movement{Tx: &chain.Tx{}}).WatchedTransfer)
	require.NoError(t, err)
}
