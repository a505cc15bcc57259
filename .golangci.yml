version: "2"

run:
  timeout: 15m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - makezero
    - misspell
    - nilerr
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: atomic
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB,*rapid.T"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: identical-branches
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: unconditional-recursion
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming
        - name: waitgroup-by-value
    # A name is a prefix, unless it ends in $. The rules bind what ships, so tests are free of them.
    depguard:
      rules:
        pure:
          list-mode: strict
          files: ["${base-path}/reorg/**", "${base-path}/settle/**", "${base-path}/internal/watch/deposit/**", "!$test"]
          allow:
            - bytes$
            - cmp$
            - context$
            - crypto/sha256$
            - encoding
            - errors$
            - fmt$
            - iter$
            - maps$
            - math$
            - math/big$
            - math/bits$
            - slices$
            - sort$
            - strconv$
            - strings$
            - sync$
            - time$
            - unicode
            - github.com/ethereum/go-ethereum/accounts/abi$
            - github.com/ethereum/go-ethereum/common
            - github.com/ethereum/go-ethereum/crypto$
            - github.com/finalityd/finalityd/internal/chain$
            - github.com/finalityd/finalityd/settle$
            - github.com/finalityd/finalityd/wire$
            - github.com/google/uuid$
            - github.com/holiman/uint256$
        wire:
          list-mode: strict
          files: ["${base-path}/wire/**", "${base-path}/internal/delay/**", "!$test"]
          allow: [$gostd]
        client:
          list-mode: lax
          files: ["${base-path}/client/**", "!$test"]
          allow:
            - github.com/finalityd/finalityd/internal/delay$
            - github.com/finalityd/finalityd/wire$
          deny:
            - pkg: github.com/ethereum/go-ethereum
              desc: the client stays light for the programs that import it
            - pkg: github.com/finalityd/finalityd
              desc: our packages other than wire and delay would bring in geth or pgx
            - pkg: github.com/jackc
              desc: the client speaks HTTP only
        barrier:
          list-mode: lax
          files: ["${base-path}/barrier/**", "!$test"]
          allow:
            - github.com/finalityd/finalityd/internal/chain$
          deny:
            - pkg: github.com/finalityd/finalityd
              desc: the barrier knows nothing of ours but internal/chain
        no-geth-node:
          list-mode: lax
          files:
            - $all
            - "!$test"
            - "!${base-path}/bench/**"
            - "!${base-path}/cmd/demo/**"
            - "!${base-path}/internal/fleet/**"
            - "!${base-path}/internal/harness/**"
            - "!${base-path}/internal/testchain/**"
            - "!${base-path}/internal/torture/**"
          deny:
            - pkg: github.com/ethereum/go-ethereum/eth$
              desc: &no-node geth's node stays out of the daemon's binary
            - pkg: github.com/ethereum/go-ethereum/eth/
              desc: *no-node
            - pkg: github.com/ethereum/go-ethereum/ethclient/simulated
              desc: *no-node
            - pkg: github.com/ethereum/go-ethereum/node
              desc: *no-node
            - pkg: github.com/finalityd/finalityd/internal/testchain
              desc: *no-node
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/finalityd/finalityd]
  exclusions:
    paths: [node_modules]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
