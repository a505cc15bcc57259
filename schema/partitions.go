package schema

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// indexTable is one of the tables that are partitioned by chain and block range.
type indexTable struct {
	name    string
	indexes []string
}

var (
	blocksTable       = indexTable{"blocks", []string{"hash"}}
	transactionsTable = indexTable{"transactions", []string{"block_number", "hash_key", "slot_key"}}
	transfersTable    = indexTable{"transfers", []string{"block_number", "token_key", "sender_key", "recipient_key"}}
	locatorsTable     = indexTable{"locators", []string{"block_number", "key"}}

	indexTables = []indexTable{blocksTable, transactionsTable, transfersTable, locatorsTable}
)

// of names the chain's part of the table. Queries use it, so that they never lock or plan for other chains.
func (t indexTable) of(chainID uint64) string { return fmt.Sprintf("finalityd.%s_%d", t.name, chainID) }

func (t indexTable) leaf(p Partition) string { return fmt.Sprintf("%s_%d", t.of(p.ChainID), p.First) }

// Partition is the block range [First, End) of one chain's index.
type Partition struct {
	ChainID    uint64
	First, End uint64
	HasIndexes bool
}

// Creating a table and then attaching it blocks no reader; CREATE TABLE ... PARTITION OF would.
func (tx *Tx) createChainTables(chainID uint64) {
	for _, table := range indexTables {
		tx.queued.Queue(fmt.Sprintf(`CREATE TABLE %s (LIKE finalityd.%s INCLUDING DEFAULTS) PARTITION BY RANGE (block_number)`, table.of(chainID), table.name))
		tx.queued.Queue(fmt.Sprintf(`ALTER TABLE finalityd.%s ATTACH PARTITION %s FOR VALUES IN (%d)`, table.name, table.of(chainID), chainID))
	}
}

// Partitions returns a chain's partitions, lowest first.
func (r Reader) Partitions(ctx context.Context, chainID uint64) ([]Partition, error) {
	return queryAll(ctx, r, pgx.RowToStructByPos[Partition], `SELECT chain_id, first_block, end_block, has_indexes
		FROM finalityd.partitions WHERE chain_id = $1 AND retired_at IS NULL ORDER BY first_block`, chainID)
}

// AddPartition attaches an empty partition. Of its indexes it gets only the one that finds a block by number.
func (tx *Tx) AddPartition(ctx context.Context, p Partition) error {
	ddl := fmt.Sprintf(`INSERT INTO finalityd.partitions VALUES (%d, %d, %d);`, p.ChainID, p.First, p.End)
	for _, table := range indexTables {
		ddl += fmt.Sprintf(`CREATE TABLE %[1]s (LIKE %[2]s INCLUDING DEFAULTS); ALTER TABLE %[2]s ATTACH PARTITION %[1]s FOR VALUES FROM (%[3]d) TO (%[4]d);`,
			table.leaf(p), table.of(p.ChainID), p.First, p.End)
	}
	_, err := tx.conn.Exec(ctx, ddl+`ALTER TABLE `+blocksTable.leaf(p)+` ADD PRIMARY KEY (block_number)`)
	return err
}

// BuildIndexes gives a partition its indexes. Building them over loaded rows costs half of keeping
// them up row by row. Until then reads are right, only slower.
func (tx *Tx) BuildIndexes(ctx context.Context, p Partition) error {
	defer limitSilence(tx.conn, bulkSilence)()
	ddl := `SET LOCAL max_parallel_maintenance_workers = 0;`
	for _, table := range indexTables {
		for _, columns := range table.indexes {
			ddl += fmt.Sprintf(`CREATE INDEX ON %s (%s);`, table.leaf(p), columns)
		}
	}
	_, err := tx.conn.Exec(ctx, ddl+fmt.Sprintf(`UPDATE finalityd.partitions SET has_indexes = true WHERE chain_id = %d AND first_block = %d`, p.ChainID, p.First))
	return err
}
