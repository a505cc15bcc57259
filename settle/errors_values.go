package settle

import (
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/finalityd/finalityd/internal/chain"
)

// valueReader reads ABI values as the API writes them: numbers in decimal strings, bytes in
// lower-case hex, arrays and tuples as lists. The budget bounds data whose offsets overlap.
type valueReader struct {
	budget int
	failed bool
}

// sequence reads count values whose heads start at a word, and returns the word after them.
func (r *valueReader) sequence(data words, at, count int, typeOf func(int) *abi.Type) (values []any, next int) {
	values = []any{}
	for i := 0; i < count && !r.failed; i++ {
		var value any
		if typ := typeOf(i); isDynamic(typ) {
			target, ok := data.follow(at)
			r.require(ok)
			value, _ = r.value(typ, target, 0)
			at++
		} else {
			value, at = r.value(typ, data, at)
		}
		values = append(values, value)
	}
	return values, at
}

func (r *valueReader) value(typ *abi.Type, data words, at int) (value any, next int) {
	r.budget--
	r.require(r.budget >= 0 && data.has(at+1))
	word, number := data.word(at), data.number(at)
	element := func(int) *abi.Type { return typ.Elem }
	switch typ.T {
	case abi.TupleTy:
		return r.sequence(data, at, len(typ.TupleElems), func(i int) *abi.Type { return typ.TupleElems[i] })
	case abi.ArrayTy:
		return r.sequence(data, at, typ.Size, element)
	case abi.SliceTy:
		count, items, ok := data.counted()
		r.require(ok)
		return r.sequence(items, 0, count, element)
	case abi.StringTy, abi.BytesTy:
		length, content, ok := data.counted()
		r.require(ok)
		if value = hexutil.Encode(content[:length]); typ.T == abi.StringTy {
			// PostgreSQL's text cannot hold a NUL.
			value = strings.ReplaceAll(strings.ToValidUTF8(string(content[:length]), "\ufffd"), "\x00", "\ufffd")
		}
	case abi.AddressTy:
		value = chain.LowerHex(addressIn(word))
	case abi.BoolTy:
		value = !number.IsZero()
	case abi.UintTy:
		value = number.Dec()
	case abi.IntTy:
		if value = number.Dec(); number.Sign() < 0 {
			value = new(big.Int).Neg(number.Neg(&number).ToBig()).String()
		}
	default:
		value = hexutil.Encode(word[:min(max(typ.Size, 0), wordSize)])
	}
	return value, at + 1
}

func (r *valueReader) require(ok bool) { r.failed = r.failed || !ok }

func isDynamic(typ *abi.Type) bool {
	for _, member := range typ.TupleElems {
		if isDynamic(member) {
			return true
		}
	}
	return typ.T == abi.StringTy || typ.T == abi.BytesTy || typ.T == abi.SliceTy || typ.T == abi.ArrayTy && isDynamic(typ.Elem)
}
