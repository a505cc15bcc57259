package simulation

import (
	"context"
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/pgtest"
	"github.com/finalityd/finalityd/internal/testchain"
	"github.com/finalityd/finalityd/internal/testchain/contracts"
	"github.com/finalityd/finalityd/internal/testchain/proxy"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

const chainID = testchain.DefaultChainID

var ctx = context.Background()

// world is what is too dear to make for each history.
type world struct {
	geth    *testchain.Chain
	proxies []*proxy.Proxy

	store *schema.Store
	sql   *pgx.Conn
	// lossy is the same database, behind the relay.
	lossy *schema.Store
	relay *pgtest.Relay

	token, feeToken, multiPayer *contracts.Contract
	treasury                    *contracts.Safe
	forwarder                   common.Address
}

// cast is the accounts of one history: the payer's two, and an outsider's.
func cast(seed uint64) (accounts []*testchain.Account) {
	const size, reserved = 3, 1
	for i := range size {
		accounts = append(accounts, testchain.NewAccount(chainID, reserved+int(seed)*size+i))
	}
	return accounts
}

// newWorld makes a world in which each of the seeds can be played once.
func newWorld(t *testing.T, seeds []uint64) *world {
	funds := types.GenesisAlloc{}
	for _, seed := range seeds {
		for _, account := range cast(seed) {
			funds[account.Address] = types.Account{Balance: testchain.Ether(1000)}
		}
	}
	// With the clock stopped, each block is one second after its parent.
	stopped := time.Now().Add(-24 * time.Hour)
	w := &world{geth: testchain.New(t, testchain.Config{Accounts: 1, Alloc: funds, Now: func() time.Time { return stopped }})}
	w.proxies = []*proxy.Proxy{proxy.New(t, w.geth.HTTPURL), proxy.New(t, w.geth.HTTPURL)}

	deployer := contracts.Deployer{T: t, Chain: w.geth, From: w.geth.Account(0)}
	w.token, w.feeToken = deployer.Deploy(contracts.AuthorizedToken), deployer.Deploy(contracts.FeeToken)
	w.multiPayer, w.treasury = deployer.Deploy(contracts.MultiPayer), deployer.Safe("1.4.1")
	w.forwarder = w.geth.Deploy(deployer.From, testchain.ForwarderCode())
	plenty := big.NewInt(1e18)
	w.token.Do("mint", w.treasury.Address, plenty)
	w.token.Do("mint", w.multiPayer.Address, plenty)
	w.feeToken.Do("mint", w.multiPayer.Address, plenty)

	url := pgtest.URL(t)
	w.relay = pgtest.NewRelay(t, url)
	w.store, w.lossy = openStore(t, url), openStore(t, w.relay.URL())
	var err error
	w.sql, err = pgx.Connect(ctx, url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = w.sql.Close(ctx) })
	require.NoError(t, w.store.AddChain(ctx, chainID, wire.Finalized))
	return w
}

func openStore(t *testing.T, url string) *schema.Store {
	store, err := schema.Open(ctx, url)
	require.NoError(t, err)
	t.Cleanup(store.Close)
	return store
}

// forget leaves an empty ledger and index, so that a history plays the same alone as after others.
func (w *world) forget(t *testing.T, policy wire.Finality) {
	sql := `UPDATE finalityd.chains SET policy = '` + string(policy) + `',
		oldest_block = NULL, indexed_number = NULL, indexed_hash = NULL, safe_number = NULL,
		safe_hash = NULL, finalized_number = NULL, finalized_hash = NULL, halt_reason = NULL, report = DEFAULT;`
	for _, table := range []string{
		"requests", "request_keys", "request_history", "request_counts", "tasks", "events",
		"blocks", "transactions", "transfers", "locators", "reorgs", "index_errors",
	} {
		sql += "DELETE FROM finalityd." + table + ";"
	}
	_, err := w.sql.Exec(ctx, sql)
	require.NoError(t, err)
	w.geth.ClearPool()
	for _, p := range w.proxies {
		p.Forget()
	}
}

// IDs and CheckRoute make the world intake's Chains.
func (*world) IDs() []uint64                   { return []uint64{chainID} }
func (*world) CheckRoute(uint64, string) error { return nil }
