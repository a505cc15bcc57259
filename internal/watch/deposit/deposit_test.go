package deposit

import (
	"math/rand/v2"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/holiman/uint256"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/wire"
)

var payer, payee, relay, token = chain.Address{1}, chain.Address{2}, chain.Address{3}, chain.Address{4}

func logOf(emitter, from, to chain.Address, amount uint64) chain.Log {
	return chain.Log{
		Address: emitter, Topics: []chain.Hash{chain.TransferTopic, common.BytesToHash(from[:]), common.BytesToHash(to[:])},
		Data: uint256.NewInt(amount).PaddedBytes(32),
	}
}

func call(depth int, from, to chain.Address, failed bool) chain.Frame {
	return chain.Frame{Depth: depth, Type: "CALL", From: from, To: to, Value: *uint256.NewInt(5), Failed: failed}
}

// received returns the ids of what a transaction that sends 5 brings the payee.
func received(to chain.Address, trace []chain.Frame, logs ...chain.Log) (ids []chain.Hash) {
	tx := chain.Tx{Hash: chain.Hash{9}, Slot: chain.Slot{From: payer}, Call: chain.Call{To: &to, Value: *uint256.NewInt(5)}, Receipt: chain.Receipt{Succeeded: true, Logs: logs}}
	for _, m := range Read(&chain.Block{Txs: []chain.Tx{tx}}, map[chain.Hash][]chain.Frame{tx.Hash: trace}).Movements {
		if m.To == payee {
			ids = append(ids, m.ID(1))
		}
	}
	return ids
}

func TestEachMovementIsReadOnceUnderOneID(t *testing.T) {
	zkSync, direct := common.HexToAddress("0x800a"), []chain.Frame{call(0, payer, payee, false)}
	plain := received(payee, nil)
	require.Len(t, plain, 1)
	require.Equal(t, plain, received(payee, direct))
	require.Equal(t, plain, received(payee, direct, logOf(chain.EIP7708Emitter, payer, payee, 5)))
	require.Equal(t, plain, received(payee, nil, logOf(zkSync, payer, payee, 5), logOf(zkSync, zkSyncBootloader, payee, 2)))
	require.Len(t, received(chain.PolygonCoin, []chain.Frame{call(0, payer, chain.PolygonCoin, false), call(1, chain.PolygonCoin, payee, false)}, logOf(chain.PolygonCoin, payer, payee, 5)), 1)
	require.Empty(t, received(relay, []chain.Frame{call(0, payer, relay, false), call(1, relay, relay, true), call(2, relay, payee, false)}))

	nft := logOf(token, payer, payee, 5)
	nft.Topics, nft.Data = append(nft.Topics, chain.Hash{31: 5}), nil
	require.Empty(t, received(relay, nil, nft, logOf(token, payer, payee, 0), logOf(chain.Address{}, payer, payee, 5)))

	twins := received(relay, nil, logOf(token, payer, payee, 5), logOf(token, payer, payee, 5))
	require.NotEqual(t, twins[0], twins[1])
	require.Equal(t, twins, received(relay, nil, logOf(token, payer, payee, 5), logOf(token, payer, relay, 5), logOf(token, payer, payee, 5)))
}

// A receiver that credits on settled and debits on a reorg of it must hold just the final transfers.
func TestCreditsFollowTheChainWhateverItDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const transfers, confirmations = 8, 3
	stored, credits, height := map[Key]*Entry{}, map[string]int{}, map[byte]uint64{}
	var tip uint64
	for range 2000 {
		var change Change
		if random.IntN(3) == 0 {
			tip -= random.Uint64N(min(tip, 8) + 1)
			change.UndoFrom = new(tip + 1)
		}
		for id, at := range height {
			if at > tip {
				delete(height, id)
			}
		}
		tip++
		if id := byte(random.IntN(transfers)); height[id] == 0 {
			height[id] = tip
		}
		for id := range byte(transfers) {
			if at := height[id]; at == tip || at > 0 && random.IntN(2) == 0 { // old blocks are read again
				change.Found = append(change.Found, &Entry{
					Key: Key{Transfer: chain.Hash{id}}, Finality: wire.Confirmations(confirmations),
					WatchedTransfer: wire.WatchedTransfer{TransferID: string(rune(id)), BlockNumber: at},
				})
			}
		}
		change.Heights = Heights{Indexed: tip}
		var atHand []*Entry
		for _, e := range stored {
			atHand = append(atHand, e, e)
		}
		altered, events := change.Apply(atHand)
		for _, e := range altered {
			stored[e.Key] = e
		}
		for _, event := range events {
			if event.Type == wire.TransferSettled {
				require.GreaterOrEqual(t, tip+1, event.Data.BlockNumber+confirmations)
				credits[event.Data.TransferID]++
			} else if event.Data.WasSettled {
				credits[event.Data.TransferID]--
			}
		}
		for id := range byte(transfers) {
			switch at, credit := height[id], credits[string(rune(id))]; {
			case at == 0:
				require.Zero(t, credit)
			case at+confirmations <= tip+1:
				require.Equal(t, 1, credit)
			default:
				require.LessOrEqual(t, credit, 1)
			}
		}
	}
}
