package deposit

import "github.com/finalityd/finalityd/internal/chain"

// TokenLog is an ERC-20 transfer of a transaction that succeeded, as the index holds it.
type TokenLog struct {
	chain.Transfer
	Block uint64
	Tx    chain.Hash
	Index uint64
}

// ReadTokens is Read for tokens alone, from headers and their logs in the order of the chain.
// Its blocks list no transactions, and those of its movements have only their hash.
func ReadTokens(headers []chain.Header, logs []TokenLog) []Reading {
	readings := make([]Reading, len(headers))
	ranks := map[chain.Transfer]uint32{}
	for i, header := range headers {
		readings[i].Block = &chain.Block{Header: header}
		var tx *chain.Tx
		for ; len(logs) > 0 && logs[0].Block == header.Number; logs = logs[1:] {
			log := &logs[0]
			if tx == nil || tx.Hash != log.Tx {
				tx = &chain.Tx{Hash: log.Tx}
				clear(ranks)
			}
			readings[i].add(tx, log.Transfer, &log.Index, ranks)
		}
	}
	return readings
}
