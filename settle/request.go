package settle

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/wire"
)

// Request is one business instruction. Terms, Evidence and State are stored as JSON, so their
// field names are part of the storage format.
type Request struct {
	ID      uuid.UUID
	ChainID uint64
	Terms   Terms
	// Evidence can be large. View does not need it; everything else does.
	Evidence Evidence
	State    State
	// Changes are the history entries and events that have not been stored yet, oldest first.
	Changes []Change
}

// Terms is what the caller said, corrected by what bytes or a node have shown since.
type Terms struct {
	OperationID string `json:"operationId,omitempty"`
	// Hashes are the saved transactions, the original first. It is empty if Inner is the identity.
	Hashes []SavedHash `json:"hashes,omitempty"`
	// Inner is the smart-account operation that the request was registered by, if any.
	Inner *InnerID `json:"inner,omitempty"`
	// DeclaredFrom and DeclaredNonce are the caller's word, which permits no resend.
	DeclaredFrom  *chain.Address `json:"declaredFrom,omitempty"`
	DeclaredNonce *uint64        `json:"declaredNonce,omitempty"`
	// Expect is nil when expectations are derived from the call, and empty to opt out.
	Expect    []Expectation `json:"expect"`
	NotBefore *time.Time    `json:"notBefore,omitempty"`
	// Finality is empty when the request follows the chain's policy.
	Finality  wire.Finality   `json:"finality,omitempty"`
	Route     string          `json:"route,omitempty"`
	Metadata  json.RawMessage `json:"metadata,omitempty"`
	CreatedAt time.Time       `json:"createdAt"`
	// SafeNonce is the nonce that the original's execTransaction was signed for, once it is known.
	SafeNonce *uint64 `json:"safeNonce,omitempty"`
}

// Purpose is why a hash was saved.
type Purpose string

// The purposes of a saved hash.
const (
	Original Purpose = "original"
	Reprice  Purpose = "reprice"
	Cancel   Purpose = "cancel"
)

// SavedHash is a transaction that the caller says belongs to the request.
type SavedHash struct {
	Hash    chain.Hash `json:"hash"`
	Purpose Purpose    `json:"purpose"`
	// Tx is what bytes or a node showed for the hash, without a receipt; nil until then.
	Tx *chain.Tx `json:"tx,omitempty"`
}

// InnerKind is a sort of signed instruction that travels inside a transaction.
type InnerKind string

// The inner instructions that can be registered by their own hash.
const (
	UserOp InnerKind = "userOp"
	SafeTx InnerKind = "safeTx"
)

// InnerID names a user operation or a Safe transaction.
type InnerID struct {
	Kind InnerKind  `json:"kind"`
	Hash chain.Hash `json:"hash"`
	// Contract is the Safe or the EntryPoint; nil stands for the canonical EntryPoints.
	Contract *chain.Address `json:"contract,omitempty"`
}

// Evidence is what the canonical chain shows about a request. It is a copy, and outlives the index.
type Evidence struct {
	// Sightings are in the order of the chain.
	Sightings []Sighting `json:"sightings,omitempty"`
	// Replies are what nodes said about the blocks of the other evidence.
	Replies []Reply `json:"replies,omitempty"`
	// Deadline is a block whose time is past the deadline of an inner instruction.
	Deadline *chain.Header `json:"deadline,omitempty"`
}

// Reply is a question that has been answered.
type Reply struct {
	Question chain.Question `json:"question"`
	Answer   chain.Answer   `json:"answer"`
}

// Sighting is a transaction in a canonical block that bears on a request.
type Sighting struct {
	Block chain.Header `json:"block"`
	Tx    chain.Tx     `json:"tx"`
}

// State is the verdict as it stands.
type State struct {
	Version       int64               `json:"version"`
	Status        wire.Status         `json:"status"`
	Outcome       wire.Outcome        `json:"outcome,omitempty"`
	MayStillLand  bool                `json:"mayStillLand"`
	Inclusion     *wire.Inclusion     `json:"inclusion,omitempty"`
	SharesSlot    []uuid.UUID         `json:"sharesSlot,omitempty"`
	Diagnosis     *wire.Diagnosis     `json:"diagnosis,omitempty"`
	ErrorMessage  string              `json:"errorMessage,omitempty"`
	ContractError *wire.ContractError `json:"contractError,omitempty"`
	UpdatedAt     time.Time           `json:"updatedAt"`
	Wake          Wake                `json:"wake,omitzero"`
	// Basis is the highest block that a final verdict rests on.
	Basis *chain.Ref `json:"basis,omitempty"`
	// FinalUnder is the chain's policy that the verdict met, if the request has no finality of its own.
	FinalUnder wire.Finality `json:"finalUnder,omitempty"`
	// Accepted is set for good once an operator has said that the payment was made.
	Accepted bool `json:"accepted,omitempty"`
	// Forced is set while an action stands that was taken although the payment could still land.
	Forced bool `json:"forced,omitempty"`
	// Policy is the chain's policy as last seen, for the event of Reject. Only requests with a route keep it.
	Policy wire.Finality `json:"policy,omitempty"`
}

// Wake says when a request must be decided again though nothing new is seen of it, so that nobody
// has to scan the open requests. Reaching any one of the set fields wakes it.
type Wake struct {
	// Indexed, Safe and Finalized are heights for the mark of that name.
	Indexed   *uint64 `json:"indexed,omitempty"`
	Safe      *uint64 `json:"safe,omitempty"`
	Finalized *uint64 `json:"finalized,omitempty"`
	// BlockTime is an inner instruction's deadline: the request is to be shown the first block
	// whose time is at least this.
	BlockTime *uint64 `json:"blockTime,omitempty"`
	// WaitingSince is when the dead-letter clock started, while it runs.
	WaitingSince *time.Time `json:"waitingSince,omitempty"`
}

// Change is an entry for a request's history and, if Event is set, an event of the same type.
type Change struct {
	Entry wire.HistoryEntry
	Event *wire.Request
}

// Context is the state of the chain that verdicts are reached under.
type Context struct {
	chain.Marks
	Policy wire.Finality
	Now    time.Time
	// DeadLetterAfter is zero while the chain is not following: no request runs out of time then.
	DeadLetterAfter time.Duration
	// Errors explains reverts. Nil knows the built-in errors.
	Errors *Errors
}
