package schema

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/watch/deposit"
)

func TestTheIndexShowsTheTokensThatTheBlockMoved(t *testing.T) {
	t.Parallel()
	var logIndex uint64
	paying := func(hash byte, succeeded bool, amounts ...byte) chain.Tx {
		tx := chain.Tx{Hash: chain.Hash{hash}, Receipt: chain.Receipt{Succeeded: succeeded}}
		for _, amount := range amounts {
			logIndex++
			tx.Receipt.Logs = append(tx.Receipt.Logs, chain.Log{
				Address: chain.Address{7}, Topics: []chain.Hash{chain.TransferTopic, {31: 1}, {31: 2}}, Data: chain.Hash{0: amount}.Bytes(), Index: logIndex,
			})
		}
		return tx
	}
	block := blockAt(5, paying(1, true, 9, 0, 9), paying(2, false, 9), paying(3, true, 9))
	store := storeHolding(t, blockAt(3, paying(4, true, 9)), block, blockAt(6, paying(5, true, 9)))
	readings, err := Get(t.Context(), store, func(r Reader) ([]deposit.Reading, error) { return r.TokenReadings(t.Context(), 1, 4, 5) })
	require.NoError(t, err)
	require.Len(t, readings, 1)

	want := deposit.Read(block, nil).Movements
	require.Len(t, want, 3)
	for i := range want {
		want[i].Tx = &chain.Tx{Hash: want[i].Tx.Hash}
	}
	require.Equal(t, want, readings[0].Movements)
}
