package schema

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/wire"
)

// Locator is a further key under which a transaction can be found.
type Locator struct {
	Key chain.Key
	Tx  *chain.Tx
}

// IndexBlock is a block with the locators of its transactions.
type IndexBlock struct {
	*chain.Block
	Locators []Locator
}

// AppendBlocks loads blocks that all lie in one partition.
func (tx *Tx) AppendBlocks(ctx context.Context, p Partition, blocks []IndexBlock) error {
	for _, load := range []struct {
		table   indexTable
		columns string
		encode  func(rows *copyRows, chainID uint64, block IndexBlock)
	}{
		{blocksTable, "block_time, transaction_count, hash, parent_hash", encodeBlock},
		{transactionsTable, "hash_key, slot_key, nonce, position, succeeded, hash, sender, recipient, value", encodeTransactions},
		{transfersTable, "log_index, position, hash, token, sender, recipient, amount, token_key, sender_key, recipient_key", encodeTransfers},
		{locatorsTable, "key, hash", encodeLocators},
	} {
		err := tx.copyInto(ctx, load.table.leaf(p)+" (chain_id, block_number, "+load.columns+")", func(rows *copyRows) {
			for _, block := range blocks {
				load.encode(rows, p.ChainID, block)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// indexRow starts a row with the two columns that every index table begins with.
func (c *copyRows) indexRow(chainID, blockNumber uint64, moreFields uint16) {
	c.row(2 + moreFields)
	c.int8(chainID)
	c.int8(blockNumber)
}

func encodeBlock(rows *copyRows, chainID uint64, block IndexBlock) {
	rows.indexRow(chainID, block.Number, 4)
	rows.int8(block.Time)
	rows.int4(len(block.Txs))
	rows.bytes(block.Hash[:])
	rows.bytes(block.Parent[:])
}

func encodeTransactions(rows *copyRows, chainID uint64, block IndexBlock) {
	for i := range block.Txs {
		tx := &block.Txs[i]
		rows.indexRow(chainID, block.Number, 9)
		rows.int8(uint64(chain.HashKey(tx.Hash)))
		if tx.UsesSlot() {
			rows.int8(uint64(tx.Key()))
		} else {
			rows.null()
		}
		if tx.NonceUnknown {
			rows.null()
		} else {
			rows.int8(tx.Nonce)
		}
		rows.int4(int(tx.Index))
		rows.bool(tx.Receipt.Succeeded)
		rows.bytes(tx.Hash[:])
		rows.bytes(tx.From[:])
		if tx.To == nil {
			rows.null()
		} else {
			rows.bytes(tx.To[:])
		}
		rows.amount(&tx.Value)
	}
}

func encodeTransfers(rows *copyRows, chainID uint64, block IndexBlock) {
	position := 0
	for i := range block.Txs {
		tx := &block.Txs[i]
		for j := range tx.Receipt.Logs {
			log := &tx.Receipt.Logs[j]
			transfer, ok := log.Transfer()
			if !ok || transfer.Asset != chain.ERC20 {
				continue
			}
			rows.indexRow(chainID, block.Number, 10)
			rows.int8(log.Index)
			rows.int4(position)
			rows.bytes(tx.Hash[:])
			rows.bytes(transfer.Token[:])
			rows.bytes(transfer.From[:])
			rows.bytes(transfer.To[:])
			rows.amount(&transfer.Amount)
			rows.int8(uint64(addressKey(transfer.Token, block.Number)))
			rows.int8(uint64(addressKey(transfer.From, block.Number)))
			rows.int8(uint64(addressKey(transfer.To, block.Number)))
			position++
		}
	}
}

func encodeLocators(rows *copyRows, chainID uint64, block IndexBlock) {
	for _, locator := range block.Locators {
		rows.indexRow(chainID, block.Number, 2)
		rows.int8(uint64(locator.Key))
		rows.bytes(locator.Tx.Hash[:])
	}
}

// UndoBlocks removes every block at or above a height.
func (tx *Tx) UndoBlocks(ctx context.Context, chainID, from uint64) error {
	defer limitSilence(tx.conn, bulkSilence)()
	var batch pgx.Batch
	for _, table := range indexTables {
		batch.Queue(`DELETE FROM `+table.of(chainID)+` WHERE block_number >= $1`, from)
	}
	return tx.send(ctx, &batch)
}

// RecordReorg lists a reorg and announces it.
func (tx *Tx) RecordReorg(reorg wire.Reorg) {
	tx.queued.Queue(`INSERT INTO finalityd.reorgs (chain_id, reorg) VALUES ($1, $2)`, reorg.ChainID, reorg)
	tx.Emit(NewEvent{ChainID: reorg.ChainID, Type: wire.ChainReorged, Subject: ChainLease(reorg.ChainID), Data: reorg})
}

// RecordIndexError notes why a block could not be indexed.
func (tx *Tx) RecordIndexError(chainID, blockNumber uint64, message string) {
	tx.queued.Queue(`INSERT INTO finalityd.index_errors (chain_id, block_number, message) VALUES ($1, $2, $3)
		ON CONFLICT (chain_id, block_number) DO UPDATE
		SET message = $3, attempts = index_errors.attempts + 1, last_seen = now(), resolved_at = NULL`, chainID, blockNumber, storableText(message))
}

// ResolveIndexErrors notes that the index is moving again.
func (tx *Tx) ResolveIndexErrors(chainID uint64) {
	tx.queued.Queue(`UPDATE finalityd.index_errors SET resolved_at = now() WHERE chain_id = $1 AND resolved_at IS NULL`, chainID)
}
