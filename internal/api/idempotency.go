package api

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

const (
	keyHeader        = "Idempotency-Key"
	keyPruneInterval = time.Minute
)

// Keyed is the parameter of every POST. Its handler calls keyInForce first, so that even a refusal
// carries the key, and then writes with writeOnce.
type Keyed struct {
	Key string `header:"Idempotency-Key" doc:"For 24 hours a key names one write, and that write again returns its present state. Without one a key is made up. The reply carries the key in force."`
}

// keyInForce returns the caller's key, or a made-up one, and puts it on the reply.
func (k Keyed) keyInForce(ctx context.Context) (string, error) {
	if len(exchangeOf(ctx).r.Header.Values(keyHeader)) > 1 {
		return "", invalid(http.StatusBadRequest, keyHeader, "is given more than once")
	}
	key, err := parseKey(k.Key)
	if err != nil {
		return "", err
	}
	if key == "" {
		key = uuid.Must(uuid.NewV7()).String()
	}
	setHeader(ctx, keyHeader, formatKey(key))
	return key, nil
}

// readKeyed returns the key in force and the body.
func (k Keyed) readKeyed(ctx context.Context, limit int64) (key string, body []byte, err error) {
	if key, err = k.keyInForce(ctx); err == nil {
		body, err = readBody(ctx, limit)
	}
	return key, body, err
}

// decodeKeyed returns the key in force, and reads a small body.
func (k Keyed) decodeKeyed(ctx context.Context, into any) (key string, err error) {
	if key, err = k.keyInForce(ctx); err == nil {
		err = decodeBody(ctx, into)
	}
	return key, err
}

// parseKey reads a key that is bare, or quoted as a string of RFC 8941.
func parseKey(header string) (key string, err error) {
	if key = strings.Trim(header, " \t"); strings.HasPrefix(key, `"`) {
		if key, err = strconv.Unquote(key); err != nil {
			return "", invalid(http.StatusBadRequest, keyHeader, "opens a quote but is not one quoted string")
		}
	}
	if len(key) > wire.MaxKeySize || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
		return "", invalid(http.StatusBadRequest, keyHeader, fmt.Sprintf("must be at most %d printable ASCII characters", wire.MaxKeySize))
	}
	return key, nil
}

// formatKey quotes a key only if it would not be read back bare.
func formatKey(key string) string {
	if bare, err := parseKey(key); err == nil && bare == key {
		return key
	}
	return strconv.Quote(key)
}

// writeOnce runs write unless the key already names it, and returns the first run's result. input is
// the path parameters and the parsed body: with the route, its JSON is what makes two writes the same.
// See schema.WriteOnce for what a result may hold.
func writeOnce[T any](ctx context.Context, s *Server, key string, input any, write func(*schema.Tx) (T, error)) (result T, err error) {
	bound, err := schema.NewIdempotencyKey(key, exchangeOf(ctx).r.Pattern, input)
	if err != nil {
		return result, err
	}
	return schema.WriteOnce(ctx, s.store, bound, write)
}

// pruneKeys deletes the keys that have run out, until ctx ends.
func (s *Server) pruneKeys(ctx context.Context) {
	for delay.Sleep(ctx, keyPruneInterval) {
		if err := s.store.Background().PruneKeys(ctx); err != nil && ctx.Err() == nil {
			s.log.Warn("cannot prune idempotency keys", "error", err)
		}
	}
}
