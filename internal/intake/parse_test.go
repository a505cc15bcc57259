package intake

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-faster/jx"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/finalityd/finalityd/internal/chain"
	"github.com/finalityd/finalityd/internal/intake/ledgertest"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

const (
	someHash    = "0x00000000000000000000000000000000000000000000000000000000000abcde"
	checksummed = "0x5aAeb6053F3E94C9b9A09f33669435E7Ef1BeAed"
	maxAmount   = "115792089237316195423570985008687907853269984665640564039457584007913129639935"
)

// withHash is a registration by hash, with more members.
func withHash(members string) string {
	return `{"chainId":1337,"hash":"` + someHash + `",` + members + `}`
}

func withAmount(amount string) string {
	return withHash(`"expect":[{"to":"` + checksummed + `","amount":` + amount + `}]`)
}

func problemOf(t testing.TB, err error) *wire.Problem {
	t.Helper()
	problem, ok := errors.AsType[*wire.Problem](err)
	require.True(t, ok, "not a problem: %v", err)
	return problem
}

func TestBadRegistrationNamesTheField(t *testing.T) {
	raw := ledgertest.Raw(ledgertest.Payment(4, 1))
	unprotected := ledgertest.Raw(types.MustSignNewTx(ledgertest.Key, types.HomesteadSigner{}, &types.LegacyTx{To: &chain.Address{1}, Gas: 21000, GasPrice: big.NewInt(1)}))
	nested := strings.Repeat("[", wire.MaxMetadataDepth+1) + strings.Repeat("]", wire.MaxMetadataDepth+1)
	expectation := `{"to":"` + checksummed + `","amount":1}`
	for _, c := range []struct{ field, body string }{
		{"body", ``},
		{"body", `{"chainId":1`},
		{"body", `{"chainId":1} {}`},
		{"body", `[]`},
		{"body", withHash("\"operationId\":\"\xff\"")},
		{"chainId", `{"hash":"` + someHash + `"}`},
		{"chainId", `{"chainId":1.5}`},
		{"raw", `{"chainId":1}`},
		{"expects", withHash(`"expects":null`)},
		{"Expect", withHash(`"Expect":[]`)},
		{"expect", withHash(`"expect":[` + expectation + `],"expect":[]`)},
		{"expect", withHash(`"expect":{}`)},
		{"expect", withHash(`"expect":[` + strings.Repeat(expectation+",", wire.MaxExpectations) + expectation + `]`)},
		{"expect[1]", withHash(`"expect":[` + expectation + `, null]`)},
		{"expect[0].to", withHash(`"expect":[{"amount":1}]`)},
		{"expect[0].to", withHash(`"expect":[{"amount":1,"to":"` + strings.Replace(checksummed, "aA", "Aa", 1) + `"}]`)},
		{"expect[0].token", withAmount(`1,"token":""`)},
		{"expect[0].tokens", withAmount(`1,"tokens":1`)},
		{"expect[0].amount", withAmount(`1,"minAmount":1`)},
		{"expect[0].amount", withAmount(`null`)},
		{"expect[0].amount", withAmount(`"2.5"`)},
		{"expect[0].amount", withAmount(`1e18`)},
		{"expect[0].amount", withAmount(`"-1"`)},
		{"expect[0].amount", withAmount(`"1_000"`)},
		{"expect[0].amount", withAmount(`"0x"`)},
		{"expect[0].amount", withAmount(`"0x1` + strings.Repeat("0", 64) + `"`)},
		{"hash", `{"chainId":1,"hash":"0x12"}`},
		{"operationId", withHash(`"operationId":"a\u0000b"`)},
		{"operationId", withHash(`"operationId":"a\ud800"`)},
		{"operationId", withHash(`"operationId":"a "`)},
		{"operationId", withHash(`"operationId":""`)},
		{"operationId", withHash(`"operationId":7`)},
		{"operationId", withHash(`"operationId":"` + strings.Repeat("a", wire.MaxOperationIDSize+1) + `"`)},
		{"metadata", withHash(`"metadata":{"a":["\u0000"]}`)},
		{"metadata", withHash(`"metadata":{"\u0000":1}`)},
		{"metadata", withHash(`"metadata":` + nested)},
		{"metadata", withHash(`"metadata":"` + strings.Repeat("a", wire.MaxMetadataSize) + `"`)},
		{"finality", withHash(`"finality":0`)},
		{"notBefore", withHash(`"notBefore":"2026-01-01T00:00:00"`)},
		{"notBefore", withHash(`"notBefore":"9999-12-31T23:59:59-01:00"`)},
		{"userOpHash", withHash(`"userOpHash":"` + someHash + `"`)},
		{"entryPoint", withHash(`"entryPoint":"` + checksummed + `"`)},
		{"safe", `{"chainId":1,"safeTxHash":"` + someHash + `"}`},
		{"nonce", `{"chainId":1,"userOpHash":"` + someHash + `","nonce":1}`},
		{"raw", withHash(`"broadcast":"public","operationId":"a"`)},
		{"raw", `{"chainId":1,"raw":"` + raw + `"}`},
		{"raw", `{"chainId":1337,"raw":"` + raw[:len(raw)-2] + `"}`},
		{"raw", `{"chainId":1337,"raw":"0x` + strings.Repeat("00", wire.MaxRawSize+1) + `"}`},
		{"raw", `{"chainId":1337,"operationId":"a","broadcast":"public","raw":"` + unprotected + `"}`},
		{"operationId", `{"chainId":1337,"broadcast":"public","raw":"` + raw + `"}`},
		{"hash", withHash(`"raw":"` + raw + `"`)},
		{"nonce", `{"chainId":1337,"nonce":5,"raw":"` + raw + `"}`},
		{"from", `{"chainId":1337,"from":"` + checksummed + `","raw":"` + raw + `"}`},
	} {
		_, err := parseRegistration([]byte(c.body))
		shown := fmt.Sprintf("%.200s", c.body)
		if assert.Error(t, err, shown) {
			problem := problemOf(t, err)
			assert.Equal(t, wire.CodeInvalidRequest, problem.Code, shown)
			assert.Equal(t, c.field, problem.Data["field"], shown)
			assert.NotContains(t, problem.Detail, raw[len(raw)-64:len(raw)-2])
		}
	}
}

func fingerprint(t testing.TB, body string) schema.IdempotencyKey {
	parsed, err := parseRegistration([]byte(body))
	require.NoError(t, err)
	key, err := schema.NewIdempotencyKey("", parsed.essence())
	require.NoError(t, err)
	return key
}

func TestSpellingMakesNoDifferentWrite(t *testing.T) {
	tx := ledgertest.Payment(4, 1)
	raw := ledgertest.Raw(tx)
	fromClient, err := json.Marshal(wire.Registration{
		ChainID: 1337, OperationID: "w-1", Raw: raw, Broadcast: "public", Finality: wire.Confirmations(12),
		Expect:    []wire.Expectation{{To: checksummed, MinAmount: maxAmount}},
		NotBefore: new(time.Date(2026, 3, 14, 15, 0, 0, 0, time.UTC)), Metadata: json.RawMessage(`{"a":[1.50,"é"],"b":null}`),
	})
	require.NoError(t, err)
	typed := "{ \"metadata\" : { \"b\": null, \"a\": [ 1.50, \"\\u00e9\" ] },\r\n" + fmt.Sprintf(`
		"notBefore": "2026-03-14 16:00:00+01:00", "finality" : "0xC", "broadcast": "public", "safe": null,
		"expect": [ { "minAmount": "0X%s", "to": "%s" } ] , "raw": " %s ", "hash": "%s", "nonce": "04", "from": "%s",
		"operationId": "w-1", "chainId": "0x539" }`,
		strings.Repeat("F", 64), strings.ToLower(checksummed), strings.ToUpper(raw), tx.Hash(), crypto.PubkeyToAddress(ledgertest.Key.PublicKey))
	require.Equal(t, fingerprint(t, string(fromClient)), fingerprint(t, typed))
}

func TestEveryMemberMakesADifferentWrite(t *testing.T) {
	seen := map[schema.IdempotencyKey]string{}
	for _, body := range []string{
		withHash(`"expect":null`), withHash(`"expect":[]`), withAmount(`1`), withAmount(`2`), withAmount(`null,"minAmount":1`),
		withHash(`"operationId":"a"`), withHash(`"operationId":"A"`), withHash(`"nonce":0`), withHash(`"from":"` + checksummed + `"`),
		withHash(`"finality":"safe"`), withHash(`"notBefore":"2026-03-14T15:00:00Z"`),
		withHash(`"metadata":9007199254740992`), withHash(`"metadata":9007199254740993`),
		`{"chainId":1,"hash":"` + someHash + `"}`, `{"chainId":1337,"userOpHash":"` + someHash + `"}`,
		`{"chainId":1337,"hash":"` + ledgertest.Payment(0, 1).Hash().Hex() + `"}`, `{"chainId":1337,"raw":"` + ledgertest.Raw(ledgertest.Payment(0, 1)) + `"}`,
	} {
		key := fingerprint(t, body)
		require.Empty(t, seen[key], body)
		seen[key] = body
	}
}

func TestClientCanOptOutOfExpectations(t *testing.T) {
	for _, expect := range [][]wire.Expectation{nil, {}} {
		body, err := json.Marshal(wire.Registration{ChainID: 1, Hash: someHash, Expect: expect})
		require.NoError(t, err)
		parsed, err := parseRegistration(body)
		require.NoError(t, err)
		require.Equal(t, expect == nil, parsed.terms.Expect == nil)
	}
}

func FuzzParsers(f *testing.F) {
	raw := ledgertest.Raw(ledgertest.Payment(0, 1))
	for _, seed := range []string{
		withAmount(maxAmount), withHash(`"metadata":{"a":[1e9,"\ud800"]},"finality":"safe","notBefore":"2026-03-14T15:00:00Z"`),
		`{"chainId":1337,"raw":"` + raw + `"}`, `{"items":[{}, 1]}`, `{"raw":"` + raw + `","relation":"cancel"}`,
		`{"action":"accept","statement":"seen","force":true}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		parsed, registrationErr := parseRegistration(body)
		_, batchErr := splitBatch(body)
		_, replacementErr := parseReplacement(body)
		_, actionErr := parseAction(body)
		for _, err := range []error{registrationErr, batchErr, replacementErr, actionErr} {
			if err != nil {
				require.Contains(t, problemOf(t, err).Data, "field")
			}
		}
		if registrationErr == nil {
			_, err := json.Marshal(&parsed.terms)
			require.NoError(t, err, "what is accepted can be stored")
		}
	})
}

func FuzzAmount(f *testing.F) {
	for _, seed := range []string{maxAmount, "0", "007", "0xfF", "1.0", "-0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted, _ := json.Marshal(text)
		amount, err := parseAmount(jx.Raw(quoted))
		if err != nil {
			return
		}
		digits, isHex := chain.CutHexPrefix(text)
		want := amount.Dec()
		if isHex {
			want = amount.Hex()[2:]
		}
		require.Equal(t, strings.TrimLeft(want, "0"), strings.TrimLeft(strings.ToLower(digits), "0"))
	})
}
