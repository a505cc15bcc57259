package config

import (
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/finalityd/finalityd/wire"
)

const node = "--rpc ws://node:8546 "

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "finalityd.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// given is the three sources. Arguments and variables are separated by spaces.
type given struct{ args, env, file string }

func (g given) parse(t *testing.T) (*Serve, error) {
	t.Helper()
	args := strings.Fields(g.args)
	if g.file != "" {
		args = append(args, "--config", write(t, g.file))
	}
	return Parse(args, strings.Fields(g.env))
}

func (g given) mustParse(t *testing.T) *Serve {
	t.Helper()
	serve, err := g.parse(t)
	require.NoError(t, err)
	serve.Config = ""
	return serve
}

func TestDefaults(t *testing.T) {
	require.Equal(t, &Serve{
		Endpoints: []Endpoint{{URL: "ws://node:8546"}}, Listen: "127.0.0.1:8480", MaxWait: 50 * time.Second, LogFormat: "text",
		Shared: Chain{
			Finality: wire.Finalized, PollInterval: time.Second, Retention: 24 * time.Hour, DeadLetterAfter: 30 * time.Minute,
			Quorum: 1, StaleHeadAfter: 2 * time.Minute,
		},
	}, given{args: node}.mustParse(t))
}

func TestEveryFlagIsAVariableAndAKey(t *testing.T) {
	values := map[string]string{
		"rpc": "wss://a/k?x=1", "route": "relay=https://r/k?a=b", "listen": "[::1]:1", "database-url": "postgres://h/d", "data-dir": "/d",
		"dev": "true", "finality": "safe", "from-block": "0", "poll-interval": "1.5s", "retention": "7d", "dead-letter-after": "1h",
		"rpc-budget": "0.5", "quorum": "1", "stale-head-after": "never", "max-wait": "5s", "webhook-allow": "10.1.2.3/8", "abi": "/a.json",
		"api-token": "a,b", "api-token-file": "/a", "admin-token": "c", "admin-token-file": "/c", "tls-cert": "/cert", "tls-key": "/key",
		"log-level": "DEBUG", "log-format": "JSON",
	}
	var flags, env, file given
	for name := range flagsOf(newParser(&Serve{})) {
		if name != "config" {
			flags.args += " --" + name + "=" + values[name]
			env.env += " " + variable(name) + "=" + values[name]
			file.file += name + ` = "` + values[name] + "\"\n"
		}
	}
	want := &Serve{
		Endpoints: []Endpoint{{URL: "wss://a/k?x=1"}}, Routes: []Route{{Name: "relay", Endpoint: Endpoint{URL: "https://r/k?a=b"}}},
		Listen: "[::1]:1", DatabaseURL: "postgres://h/d", DataDir: "/d", Dev: true, MaxWait: 5 * time.Second,
		Shared: Chain{
			Finality: wire.Safe, FromBlock: new(uint64(0)), PollInterval: 1500 * time.Millisecond, Retention: 7 * 24 * time.Hour,
			DeadLetterAfter: time.Hour, RPCBudget: 0.5, Quorum: 1, StaleHeadAfter: Never,
		},
		WebhookAllow: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")},
		ABIs:         []string{"/a.json"}, APITokens: []string{"a,b"}, APITokenFile: "/a", AdminTokens: []string{"c"}, AdminTokenFile: "/c",
		TLSCert: "/cert", TLSKey: "/key", LogLevel: slog.LevelDebug, LogFormat: "json",
		Warnings: []string{"--data-dir is not used, because --database-url is given"},
	}
	for _, source := range []given{flags, env, file} {
		require.Equal(t, want, source.mustParse(t))
	}
}

func TestPrecedence(t *testing.T) {
	const table = "[[chain]]\nid = 1\n"
	for name, c := range map[string]struct {
		given
		chain1, others wire.Finality
	}{
		"dev":                   {given{args: "--dev"}, "1", "1"},
		"dev in the file":       {given{file: "dev = true\n" + table}, "1", "1"},
		"dev switched off":      {given{args: "--dev=false", file: "dev = true"}, "finalized", "finalized"},
		"flag over dev":         {given{args: "--dev --finality finalized"}, "finalized", "finalized"},
		"file over dev":         {given{args: "--dev", file: "finality = 2\n" + table}, "2", "2"},
		"table over file":       {given{file: "finality = 2\n" + table + "finality = 3"}, "3", "2"},
		"variable over table":   {given{env: "FINALITYD_FINALITY=4", file: table + "finality = 3"}, "4", "4"},
		"flag over variable":    {given{args: "--finality 5", env: "FINALITYD_FINALITY=4", file: "finality = 2"}, "5", "5"},
		"empty variable is not": {given{env: "FINALITYD_FINALITY=", file: "finality = 2"}, "2", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			c.args = node + c.args
			serve := c.mustParse(t)
			require.Equal(t, c.chain1, serve.Chain(1).Finality)
			require.Equal(t, c.others, serve.Chain(2).Finality)
		})
	}
}

func TestListsAreReplacedNotMerged(t *testing.T) {
	file := `rpc = ["http://c/x,y"]`
	require.Equal(t, []Endpoint{{URL: "http://c/x,y"}}, given{file: file}.mustParse(t).Endpoints)
	require.Equal(t, []Endpoint{{URL: "ws://a"}, {URL: "ws://b"}}, given{env: "FINALITYD_RPC=ws://a,WS://b", file: file}.mustParse(t).Endpoints)
	require.Equal(t, []Endpoint{{URL: "ws://d"}, {URL: "ws://e"}}, given{"--rpc ws://d --rpc ws://e", "FINALITYD_RPC=ws://a", file}.mustParse(t).Endpoints)
}

const tables = `retention = "2d"

[[chain]]
id = 1
rpc = ["wss://a", { url = "https://b", headers = { authorization = "Bearer b" } }]
headers = { X-Team = "pay" }
from-block = 19_000_000
quorum = 2

[[chain]]
id = "0xa4b1"
rpc = "wss://c"
Stale_Head_After = "never"

[[route]]
name = "relay"
url = "https://r"
chain-id = 1
once = true

[[route]]
name = "fast"
url = "https://f"
resend-interval = "12s"
sync = true
`

func TestTables(t *testing.T) {
	serve := given{args: "--route relay=https://secret", file: tables}.mustParse(t)
	require.Equal(t, []Endpoint{
		{URL: "wss://a", ChainID: 1, Headers: map[string]string{"X-Team": "pay"}},
		{URL: "https://b", ChainID: 1, Headers: map[string]string{"X-Team": "pay", "Authorization": "Bearer b"}},
		{URL: "wss://c", ChainID: 42161, Headers: map[string]string{}},
	}, serve.Endpoints)
	require.Equal(t, []Route{
		{Name: "relay", Endpoint: Endpoint{URL: "https://secret", ChainID: 1, Headers: map[string]string{}}, Once: true},
		{Name: "fast", Endpoint: Endpoint{URL: "https://f", Headers: map[string]string{}}, Interval: 12 * time.Second, Sync: true},
	}, serve.Routes)

	require.Equal(t, 48*time.Hour, serve.Shared.Retention)
	require.Nil(t, serve.Shared.FromBlock)
	mainnet, arbitrum := serve.Shared, serve.Shared
	mainnet.FromBlock, mainnet.Quorum, arbitrum.StaleHeadAfter = new(uint64(19_000_000)), 2, Never
	require.Equal(t, map[uint64]Chain{1: mainnet, 42161: arbitrum}, serve.Chains)
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	forms := func(text string) []string {
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		require.NoError(t, err)
		return []string{crlf, "\ufeff" + crlf, wide}
	}
	for _, form := range forms(tables) {
		require.Equal(t, given{file: tables}.mustParse(t), given{file: form}.mustParse(t))
	}
	for _, form := range forms("# in use\nold \n\n new") {
		tokens, err := ReadTokens(write(t, form))
		require.NoError(t, err)
		require.Equal(t, []string{"old", "new"}, tokens)
	}
}

func TestPathsInTheFileAreRelativeToIt(t *testing.T) {
	path := write(t, "rpc = 'ws://a'\ndata-dir = 'ledger'\nabi = ['a, b.json']")
	serve, err := Parse(nil, []string{"FINALITYD_CONFIG=" + path})
	require.NoError(t, err)
	require.Equal(t, filepath.Join(filepath.Dir(path), "ledger"), serve.DataDir)
	require.Equal(t, []string{filepath.Join(filepath.Dir(path), "a, b.json")}, serve.ABIs)
}

func TestOtherProgramsVariablesDoNotStopTheDaemon(t *testing.T) {
	serve := given{args: node, env: "FINALITYD_URL=x FINALITYD_TOKEN=x FINALITYD_TOKEN_FILE=x FINALITYD_TENANT=x FINALITYD_SERVICE_HOST=x FINALITYD_PORT_8480_TCP=x"}.mustParse(t)
	require.Equal(t, []string{"FINALITYD_TENANT is not a setting of finalityd serve"}, serve.Warnings)
}

func TestRefusals(t *testing.T) {
	const chain, route = "[[chain]]\nid = 1\nrpc = 'ws://a'\n", "rpc = 'ws://a'\n[[route]]\nname = 'r'\n"
	for want, g := range map[string]given{
		"add --rpc URL":                  {},
		"--rpc: must be a URL":           {args: "--rpc node:8545/SECRET"},
		"--rpc: must start with":         {args: "--rpc ftp://node/SECRET"},
		"--rpc: is empty":                {args: "--rpc="},
		"FINALITYD_RPC: must be a URL":   {env: "FINALITYD_RPC=https://u:SECRET%zz@node"},
		"belongs to no flag":             {args: node + "wss://node/SECRET"},
		"did you mean --finality":        {args: node + "--finalty=SECRET"},
		"unknown flag --colour":          {args: node + "--colour:SECRET"},
		"--api-token: needs a value":     {args: node + "--api-token -SECRET"},
		"--api-token: is empty":          {args: node + "--api-token="},
		"must be ASCII":                  {args: node + "--admin-token SECRETé"},
		"mean FINALITYD_DATABASE_URL":    {args: node, env: "FINALITYD_DATABSE_URL=SECRET"},
		"must be finalized, safe or":     {args: node + "--finality 0"},
		"--retention: must be a time":    {args: node + "--retention 1M"},
		"--max-wait: must be a time":     {args: node + "--max-wait 50"},
		"--from-block: must be a whole":  {args: node + "--from-block 19,000,000"},
		"--rpc-budget: must be a number": {args: node + "--rpc-budget NaN"},
		"must be NAME=URL":               {args: node + "--route https://r/?key=SECRET"},
		"two routes are named a":         {args: node + "--route a=http://a --route a=http://b"},
		"must be HOST:PORT":              {args: node + "--listen 8480"},
		"set a token":                    {args: node + "--listen :8480 --data-dir /d"},
		"say where the ledger is":        {args: node + "--listen 0.0.0.0:8480 --api-token SECRET --dev"},
		"go together":                    {args: node + "--tls-cert /c"},
		"--quorum 2 needs":               {args: node + "--quorum 2"},
		"the same URL":                   {args: "--rpc ws://a/SECRET --rpc WS://a/SECRET"},
		"cannot be read":                 {args: "--config /no/such/file"},
		"is not UTF-8 text":              {file: "# caf\xe9\napi-token = 'SECRET'"},
		"save it as UTF-8":               {file: "a\x00=\x001\x00"},
		"line 2, column":                 {file: "\napi-token = 12SECRET"},
		"did you mean database-url":      {file: "databaseurl = 'SECRET'"},
		"go above the first table":       {file: chain + "api-token = 'SECRET'"},
		"max-wait is given twice":        {file: "max-wait = '1s'\nmax_wait = '2s'"},
		"listen: must be a single":       {file: "listen = ['a:1']"},
		"quorum: must be a whole":        {args: node + "--quorum 1", file: "quorum = 0"},
		"id is missing":                  {file: "[[chain]]\nrpc = 'ws://a'"},
		"chain 1 has a table already":    {file: chain + chain},
		"chain 2 has no node":            {file: chain + "[[chain]]\nid = 2"},
		"chain 1 has a quorum of 2":      {file: chain + "quorum = 2"},
		"headers: write them as":         {file: chain + `headers = { Key = "SECRET\nX: y" }`},
		"headers go only":                {args: node, file: "[[chain]]\nid = 1\nheaders = { Key = 'SECRET' }"},
		"url is missing":                 {file: route},
		"contradict each other":          {file: route + "url = 'http://r'\nonce = true\nresend-interval = '1s'"},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := g.parse(t)
			require.ErrorContains(t, err, want)
			require.NotContains(t, err.Error(), "SECRET")
			require.NotContains(t, err.Error(), "\n")
		})
	}
}
