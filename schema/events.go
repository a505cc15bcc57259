package schema

import (
	"math/rand/v2"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/finalityd/finalityd/wire"
)

// NewEvent is an event on its way into the log.
type NewEvent struct {
	ChainID uint64
	Type    wire.EventType
	// Subject is what the event is about: a request's id, for one. A subject's events are delivered in order.
	Subject string
	// Data is matched against webhooks' address filters if it has the method Addresses() []string.
	Data any
}

// Emit appends an event to the log when the transaction commits.
func (tx *Tx) Emit(event NewEvent) { tx.events = append(tx.events, event) }

func (tx *Tx) queueEvents() {
	if len(tx.events) > 0 {
		queueInChunks(&tx.queued, tx.events, appendEvents)
		tx.Hint(TopicEvents)
	}
}

func appendEvents(batch *pgx.Batch, events []NewEvent) error {
	var chains []uint64
	var types, subjects, addresses []string
	var data jsonLines
	for _, event := range events {
		if err := data.add(event.Data); err != nil {
			return err
		}
		chains, types = append(chains, event.ChainID), append(types, string(event.Type))
		subjects = append(subjects, event.Subject)
		var concerned []string
		if data, ok := event.Data.(interface{ Addresses() []string }); ok {
			concerned = data.Addresses()
		}
		addresses = append(addresses, strings.Join(concerned, " "))
	}
	batch.Queue(`WITH counter AS (
			UPDATE finalityd.event_counter SET position = position + $1 RETURNING position - $1 AS base)
		INSERT INTO finalityd.events (position, salt, chain_id, type, subject, created_at, data, addresses)
		SELECT base + n, $2, chain_id, type, subject, statement_timestamp(), data, string_to_array(addresses, ' ')
		FROM counter, unnest($3::bigint[], $4::text[], $5::text[], `+jsonArray("$6")+`, $7::text[])
			WITH ORDINALITY AS e (chain_id, type, subject, data, addresses, n)`,
		len(events), int64(rand.Uint32()), chains, types, subjects, data.arg(), addresses)
	return nil
}
