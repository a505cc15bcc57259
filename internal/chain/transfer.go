package chain

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/holiman/uint256"
)

// TransferTopic is the event signature that ERC-20, ERC-721 and EIP-7708 share.
var TransferTopic = crypto.Keccak256Hash([]byte("Transfer(address,address,uint256)"))

// Asset says what kind of thing a Transfer log moved.
type Asset uint8

// The kinds of Transfer log.
const (
	ERC20 Asset = iota + 1
	ERC721
	Native
)

// PolygonCoin is the contract that gives Polygon's native coin an ERC-20 face.
var PolygonCoin = common.HexToAddress("0x0000000000000000000000000000000000001010")

// System addresses that log movements of the native coin as Transfer events.
var (
	EIP7708Emitter = common.HexToAddress("0xfffffffffffffffffffffffffffffffffffffffe")
	zkSyncEmitter  = common.HexToAddress("0x000000000000000000000000000000000000800a")
)

// Transfer is one movement of an asset. For ERC-721, Amount is the token's id.
type Transfer struct {
	Asset           Asset
	Token, From, To Address
	Amount          uint256.Int
}

// Transfer decodes the log if it is a well-formed Transfer event.
func (l *Log) Transfer() (Transfer, bool) {
	if len(l.Topics) < 3 || l.Topics[0] != TransferTopic {
		return Transfer{}, false
	}
	transfer := Transfer{Token: l.Address, From: Address(l.Topics[1][12:]), To: Address(l.Topics[2][12:])}
	switch {
	case len(l.Topics) == 3 && len(l.Data) == 32:
		transfer.Asset = ERC20
		transfer.Amount.SetBytes32(l.Data)
		if l.Address == EIP7708Emitter || l.Address == zkSyncEmitter {
			transfer.Asset, transfer.Token = Native, Address{}
		}
	case len(l.Topics) == 4 && len(l.Data) == 0:
		transfer.Asset = ERC721
		transfer.Amount.SetBytes32(l.Topics[3][:])
	default:
		return Transfer{}, false
	}
	return transfer, true
}
