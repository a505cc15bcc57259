package simulation

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/google/uuid"

	"github.com/finalityd/finalityd/internal/intake"
	"github.com/finalityd/finalityd/internal/testchain"
	"github.com/finalityd/finalityd/internal/testchain/contracts"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/settle"
	"github.com/finalityd/finalityd/wire"
)

const (
	operationsPerHistory = 4
	// price is what each operation pays.
	price = 1000
	// tooLittleGas lets a call start, and not finish.
	tooLittleGas = 33_000
)

type kind string

const (
	native     kind = "native"
	erc20      kind = "token"
	taxed      kind = "token with a fee"
	authorized kind = "EIP-3009"
	bySafe     kind = "Safe"
)

// operation is something that must be paid once. Its payee gets nothing else.
type operation struct {
	name   string
	kind   kind
	sender *testchain.Account
	payee  common.Address
	// token is nil for the native coin.
	token    *contracts.Contract
	attempts []*attempt
}

// attempt is one try at an operation, and one request.
type attempt struct {
	*operation
	label    string
	original *types.Transaction
	// instruction is what the original carries, if anything. sign makes others with its inner nonce.
	instruction *contracts.Instruction
	sign        func(use) []byte
	rivals      map[use][]byte

	registration wire.Registration
	// id is known once a reply has got through.
	id uuid.UUID
	// renewals counts the times it was given bytes, which make a dead letter pending without an event.
	renewals int
}

// habit is when a payer pays again.
type habit func(settle.State) bool

func whenSafe(state settle.State) bool { return state.Status.SafeToResend() }

type payer struct {
	resends    habit
	senders    []*testchain.Account
	outsider   *testchain.Account
	operations []*operation
	attempts   []*attempt
	// pays names the operation that a transaction pays in a roundabout way, if it succeeds.
	pays      map[common.Hash]*operation
	safeNonce int
	keys      int
}

func (h *history) openShop(resends habit) {
	accounts := cast(h.seed)
	h.payer = payer{resends: resends, senders: accounts[:2], outsider: accounts[2], pays: map[common.Hash]*operation{}}
	h.safeNonce = int(h.treasury.Word("nonce").Big().Int64())
	kinds := []kind{native, native, native, erc20, erc20, taxed, authorized, authorized, bySafe}
	h.rand.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	for i, kind := range kinds[:operationsPerHistory] {
		op := &operation{name: string(rune('A' + i)), kind: kind, sender: pick(h, h.senders...), token: h.token}
		op.payee = common.BytesToAddress(h.unique(op.name).Bytes())
		switch kind {
		case native:
			op.token = nil
		case taxed:
			op.token = h.feeToken
		}
		h.operations = append(h.operations, op)
	}
}

// unique is a value that no other history has.
func (h *history) unique(name string) common.Hash {
	return crypto.Keccak256Hash(fmt.Append(nil, h.seed, "/", name))
}

// funding gives each sender tokens enough to pay many times over.
func (h *history) funding() (txs []*types.Transaction) {
	for _, op := range h.operations {
		if op.token != nil && op.kind != bySafe {
			txs = append(txs, op.token.Call(h.outsider, "mint", op.sender.Address, 100*price))
		}
	}
	return txs
}

// payOrRegister starts the next operation, or catches up on a registration.
func (h *history) payOrRegister() {
	late := slices.IndexFunc(h.attempts, func(a *attempt) bool { return a.id == uuid.Nil })
	next := slices.IndexFunc(h.operations, func(op *operation) bool { return len(op.attempts) == 0 })
	switch {
	case late >= 0 && (next < 0 || h.chance(50)):
		h.register(h.attempts[late])
	case next >= 0:
		h.pay(h.operations[next])
	default:
		h.extend()
	}
}

func (h *history) pay(op *operation) {
	a := &attempt{operation: op, label: fmt.Sprint(op.name, len(op.attempts)+1), rivals: map[use][]byte{}}
	var options []testchain.TxOption
	if op.kind != native && h.mishap(25) {
		options = append(options, testchain.Gas(tooLittleGas))
	}
	if used := op.sender.NextNonce(); used > 0 && len(op.attempts) == 0 && h.mishap(15) {
		options = append(options, testchain.Nonce(used-1)) // another operation's
	}
	switch op.kind {
	case native:
		a.original = op.sender.Send(op.payee, big.NewInt(price), options...)
	case erc20, taxed:
		a.original = op.sender.Call(op.token.Address, testchain.Transfer(op.payee, big.NewInt(price)), options...)
	default:
		contract := h.instruct(a)
		a.original = op.sender.Call(contract, a.instruction.Calldata, options...)
	}
	op.attempts, h.attempts = append(op.attempts, a), append(h.attempts, a)
	h.send(a.original, a.label)
	h.tell("%s pays by %s, with nonce %d of %x and gas %d", a.label, op.kind, a.original.Nonce(), op.sender.Address[:2], a.original.Gas())
	h.describe(a)
	if a.instruction != nil {
		if h.mishap(35) {
			h.rivalInstruction(a)
		}
		h.addErrand(a, "its instruction", errand{to: *a.original.To(), data: a.instruction.Calldata})
	} else if h.mishap(50) {
		h.meddleWith(a)
	}
	if !h.mishap(20) {
		h.register(a)
	}
}

// send lets the miners have a transaction. Some pass through the node's pool, where a bare hash can be looked up.
func (h *history) send(tx *types.Transaction, name string) {
	h.signed, h.names[tx.Hash()] = append(h.signed, tx), name
	if h.mishap(25) {
		_ = h.geth.Node.Submit(tx) // the pool may refuse what a miner still takes
	}
}

// describe chooses how the attempt will be registered.
func (h *history) describe(a *attempt) {
	r := wire.Registration{ChainID: chainID, OperationID: h.unique(a.name).Hex()}
	switch n := h.rand.IntN(100); {
	case a.kind == bySafe && n < 25:
		r.SafeTxHash, r.Safe = a.instruction.Hash.Hex(), h.treasury.Address.Hex()
	case n < 60:
		r.Raw = testchain.Raw(a.original)
	case n < 75:
		r.Hash = a.original.Hash().Hex()
	default:
		r.Hash, r.From, r.Nonce = a.original.Hash().Hex(), a.sender.Address.Hex(), new(a.original.Nonce())
		if *r.Nonce > 0 && h.mishap(30) {
			*r.Nonce--
			h.reach("a slot declared wrongly")
		}
	}
	if a.kind == bySafe || h.chance(50) {
		r.Expect = []wire.Expectation{{To: a.payee.Hex(), Amount: wire.Amount(fmt.Sprint(price))}}
		if a.token != nil {
			r.Expect[0].Token = a.token.Address.Hex()
		}
	}
	if h.chance(20) {
		r.Finality = wire.Confirmations(1)
	}
	a.registration = r
	h.tell("  raw %t, declared %t, safeTxHash %t, expect %t, finality %q", r.Raw != "", r.From != "", r.Safe != "", r.Expect != nil, r.Finality)
}

// register tries, unless a reply has got through already. A retry has the first key or a new one.
func (h *history) register(a *attempt) {
	if a.id != uuid.Nil {
		return
	}
	key := pick(h, h.unique(a.label).Hex(), h.newKey())
	if h.mishap(3) {
		h.losingCommit(func() {
			_, err := intake.New(h.lossy, h.world).Register(ctx, key, h.json(a.registration))
			if _, refused := errors.AsType[*wire.Problem](err); err != nil && !refused {
				h.reach("a registration whose COMMIT got no reply")
			}
		})
		return
	}
	request, err := intake.New(h.store, h.world).Register(ctx, key, h.json(a.registration))
	switch {
	case err != nil:
		h.fault("%s was refused: %v", a.label, err)
	case h.mishap(20):
		h.reach("a registration whose reply was lost")
	default:
		a.id = uuid.MustParse(request.TransactionID)
		h.tell("%s is registered", a.label)
	}
}

// showBytes adds the bytes to each registration by hash, and reports whether there was one.
func (h *history) showBytes() (shown bool) {
	for _, a := range h.attempts {
		if r := &a.registration; r.Hash != "" && r.Raw == "" && a.id != uuid.Nil {
			r.Raw, r.From, r.Nonce, shown = testchain.Raw(a.original), "", nil, true
			a.renewals++
			request, err := intake.New(h.store, h.world).Register(ctx, h.newKey(), h.json(r))
			if err != nil || request.TransactionID != a.id.String() {
				h.fault("the bytes of %s did not attach: %v", a.label, err)
			}
		}
	}
	return shown
}

// readVerdicts is the whole of the payer's wisdom.
func (h *history) readVerdicts() {
	requests := h.requests()
	for _, op := range h.operations {
		if len(op.attempts) == 0 {
			continue
		}
		last := op.attempts[len(op.attempts)-1]
		if request := requests[last.id]; request != nil && h.resends(request.State) {
			h.tell("%s is %s %s", last.label, request.State.Status, request.State.Outcome)
			h.reach("a resend")
			if !h.calm {
				h.reach("a resend amid the trouble")
			}
			h.pay(op)
		}
	}
}

func (h *history) requests() map[uuid.UUID]*settle.Request {
	var ids []uuid.UUID
	for _, a := range h.attempts {
		ids = append(ids, a.id)
	}
	requests := map[uuid.UUID]*settle.Request{}
	for _, request := range get(h, func(r schema.Reader) ([]*settle.Request, error) { return r.RequestOutlines(ctx, ids) }) {
		requests[request.ID] = request
	}
	return requests
}

func (h *history) newKey() string {
	h.keys++
	return h.unique(fmt.Sprint("key", h.keys)).Hex()
}

func (h *history) json(value any) []byte {
	text, err := json.Marshal(value)
	h.must(err)
	return text
}
