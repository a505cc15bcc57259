package chain

import (
	"errors"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/holiman/uint256"
)

// ErrNeedsNode ends work that was to be done without calling a node, and cannot be.
var ErrNeedsNode = errors.New("a node has to be asked")

// Topic is the sort of a Question.
type Topic string

// What can be asked of a node.
const (
	AskCode  Topic = "code"  // does Account have code or a delegation?
	AskNonce Topic = "nonce" // what is Account's transaction count?
	AskCall  Topic = "call"  // what does Account return for Input?
	AskTrace Topic = "trace" // what calls did Tx make?
)

// Question is something that a block does not show and a node may know. It is asked of the state
// at the end of Block, by hash, so its answer never changes. Questions are comparable.
type Question struct {
	Topic   Topic   `json:"topic"`
	Block   Hash    `json:"block"`
	Account Address `json:"account,omitzero"`
	Tx      Hash    `json:"tx,omitzero"`

	// The rest describe an AskCall. Input is 0x-prefixed hex; zero Gas leaves the limit to the node.
	From  Address     `json:"from,omitzero"`
	Input string      `json:"input,omitempty"`
	Value uint256.Int `json:"value,omitzero"`
	Gas   uint64      `json:"gas,omitzero"`
}

// Answer is a node's reply to a Question.
type Answer struct {
	// Unavailable says why no endpoint can answer, such as pruned state or no tracing. It is
	// missing evidence: it proves nothing either way.
	Unavailable string `json:"unavailable,omitempty"`
	// MayPass is set if it is state that is missing, which another back end behind the same URL may
	// have. The question is then asked a few more times before the answer is kept.
	MayPass bool `json:"-"`

	HasCode bool   `json:"hasCode,omitempty"`
	Nonce   uint64 `json:"nonce,omitempty"`
	// Output is what a call returned or, if Reverted, its revert data.
	Output   hexutil.Bytes `json:"output,omitempty"`
	Reverted bool          `json:"reverted,omitempty"`
	// Trace lists every call frame, each before the frames that it made.
	Trace []Frame `json:"trace,omitempty"`
}

// Frame is one call in a trace.
type Frame struct {
	Depth int `json:"depth"`
	// Type is the opcode, in upper case: CALL, DELEGATECALL, CREATE, SELFDESTRUCT and so on.
	Type  string      `json:"type"`
	From  Address     `json:"from"`
	To    Address     `json:"to"`
	Value uint256.Int `json:"value,omitzero"`
	// Input holds at most the first four bytes: the function's selector.
	Input hexutil.Bytes `json:"input,omitempty"`
	// Failed is this frame's own failure. Frames under a failed one moved nothing either.
	Failed bool `json:"failed,omitempty"`
	// Output is the revert data of a failed frame.
	Output hexutil.Bytes `json:"output,omitempty"`
}
