package settle_test

import (
	"testing"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

const limitsABI = `[{"type":"function","name":"pay","inputs":[]},{"type":"error","name":"OverLimit","inputs":[
	{"name":"by","type":"int256"},{"name":"days","type":"uint256[]"},{"name":"tag","type":"bytes2"},
	{"name":"who","type":"tuple","components":[{"name":"at","type":"address"},{"name":"known","type":"bool"}]}]}]`

func overLimit() []byte {
	return append(hashOf("OverLimit(int256,uint256[],bytes2,(address,bool))").Bytes()[:4],
		pack("int256,uint8[],bytes2,address,bool", -3, []uint8{1, 2}, [2]byte{0xab, 0xcd}, payee, true)...)
}

func revertWith(t require.TestingT, data []byte, errors *settle.Errors) *settle.State {
	w := newWorld(t)
	w.ctx.Errors, w.node = errors, func(chain.Question) *chain.Answer { return &chain.Answer{Reverted: true, Output: data} }
	r := w.register(tokenPayment)
	w.mineFinal(tokenPayment.reverted())
	w.is(r, reverted)
	return &r.State
}

func TestRevertsAreExplained(t *testing.T) {
	for name, c := range map[string]struct {
		data        []byte
		id, message string
	}{
		"a reason":       {calldata("Error(string)", "too\x00 poor\n"), "revert_reason", "reverted: too\ufffd poor "},
		"a panic":        {calldata("Panic(uint256)", 0x11), "panic_overflow", "Panic(17)"},
		"a token error":  {calldata("ERC20InsufficientBalance(address,uint256,uint256)", payee, 4, 5), "erc20_insufficient_balance", "000, 4, 5)"},
		"an unknown one": {overLimit(), "", "unknown error " + hexutil.Encode(overLimit()[:4])},
		"cut short":      {calldata("Error(string)", "too poor")[:70], "", "unknown error 0x08c379a0"},
	} {
		t.Run(name, func(t *testing.T) {
			state := revertWith(t, c.data, nil)
			require.Contains(t, state.ErrorMessage, c.message)
			if c.id == "" {
				require.Nil(t, state.ContractError)
				return
			}
			require.Equal(t, c.id, state.ContractError.ID)
			require.Equal(t, hexutil.Encode(c.data), state.ContractError.Data)
			require.NotEmpty(t, state.ContractError.Why)
			require.NotEmpty(t, state.ContractError.Fix)
		})
	}
}

func TestUsersAddTheirOwnErrors(t *testing.T) {
	for _, text := range []string{limitsABI, "\r\n" + `{"abi":` + limitsABI + `,"bytecode":{"object":"0x"}}`} {
		decoded := revertWith(t, overLimit(), must(settle.NewErrors([]byte(text)))).ContractError
		require.Equal(t, &wire.ContractError{
			Name: "OverLimit", Data: hexutil.Encode(overLimit()), Args: []any{"-3", []any{"1", "2"}, "0xabcd", []any{hexutil.Encode(payee[:]), true}},
		}, decoded)
	}
	for _, text := range []string{``, `{}`, `null`, `[1]`, `[{"type":"error","name":"E","inputs":[{"type":"uint"}]}]`} {
		_, err := settle.NewErrors([]byte(limitsABI), []byte(text))
		require.ErrorContains(t, err, "ABI 2", text)
	}
}

func TestAReplayDelaysNothing(t *testing.T) {
	w := newWorld(t)
	w.node = silentNode
	r := w.register(tokenPayment)
	w.mineFinal(tokenPayment.reverted())
	w.is(r, reverted)
	version := r.State.Version
	// The call passes before its block, and fails after it.
	w.node = func(q chain.Question) *chain.Answer {
		return &chain.Answer{Reverted: q.Block == w.tip().Hash, Output: calldata("Error(string)", "paused")}
	}
	w.step()
	require.Equal(t, "the transaction reverted: paused", r.State.ErrorMessage)
	require.Equal(t, version, r.State.Version)
	require.Empty(t, r.Questions())
}

func TestAnOperationLogsItsOwnRevert(t *testing.T) {
	op := newOp(3, payee, 0)
	reason := chain.Log{
		Address: entryPoint, Topics: []chain.Hash{hashOf("UserOperationRevertReason(bytes32,address,uint256,bytes)"), op.hash(), word(account)},
		Data: pack("uint256,bytes", 3, calldata("Error(string)", "paused")),
	}
	w := newWorld(t)
	r := w.register(txn{}, byInner(settle.UserOp, op.hash(), nil))
	w.mineFinal(bundle(op).logging(reason, op.event(false)))
	require.Equal(t, "the inner call failed: paused", r.State.ErrorMessage)
}

func FuzzErrors(f *testing.F) {
	f.Add([]byte(limitsABI), overLimit())
	f.Add([]byte(`{"abi":[]}`), calldata("FailedOpWithRevert(uint256,string,bytes)", 1, "AA23", []byte{1}))
	f.Fuzz(func(t *testing.T, text, data []byte) {
		errors, _ := settle.NewErrors(text)
		require.NotContains(t, revertWith(t, data, errors).ErrorMessage, "\x00")
	})
}
