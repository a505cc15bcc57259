package schema

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/finalityd/finalityd/internal/delay"
)

// Topic is something that a commit can hint at.
type Topic string

// The topics that are not tied to one chain.
const (
	TopicProgress Topic = "progress" // a chain's marks or state moved
	TopicEvents   Topic = "events"   // the event log grew
	topicLeases   Topic = "leases"   // a lease was given up
)

// TopicTasks says that a task of that kind has been added for the chain.
func TopicTasks(chainID uint64, kind TaskKind) Topic {
	return Topic(string(kind) + ":" + strconv.FormatUint(chainID, 10))
}

// hints wakes listeners in this process directly, and in other replicas through NOTIFY.
type hints struct {
	origin    string
	mu        sync.Mutex
	listeners map[chan struct{}][]Topic
}

func newHints() *hints {
	return &hints{origin: rand.Text(), listeners: map[chan struct{}][]Topic{}}
}

// Hint wakes the topic's listeners once the transaction has committed.
func (tx *Tx) Hint(topic Topic) {
	if !slices.Contains(tx.topics, topic) {
		tx.topics = append(tx.topics, topic)
	}
}

// Subscribe returns a one-slot mailbox that is filled after commits on any of the topics. Hints from
// other replicas can be lost, so the caller polls as well.
func (s *Store) Subscribe(topics ...Topic) (mailbox <-chan struct{}, cancel func()) {
	h, slot := s.hints, make(chan struct{}, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.listeners[slot] = topics
	return slot, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.listeners, slot)
	}
}

func (h *hints) fire(topics []Topic) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for slot, wanted := range h.listeners {
		if slices.ContainsFunc(topics, func(topic Topic) bool { return slices.Contains(wanted, topic) }) {
			select {
			case slot <- struct{}{}:
			default:
			}
		}
	}
}

// topicsPerNotice keeps a payload under NOTIFY's 8,000 bytes, past which the commit would fail.
const topicsPerNotice = 32

func (h *hints) queue(tx *Tx) {
	for topics := range slices.Chunk(tx.topics, topicsPerNotice) {
		payload := h.origin
		for _, topic := range topics {
			payload += " " + string(topic)
		}
		tx.queued.Queue(`SELECT pg_notify('finalityd', $1)`, payload)
	}
}

// Listen relays the hints of other replicas until ctx ends. Behind a pooler it returns at once:
// LISTEN would stay on one of its server connections, where each hint would reach some other client.
func (s *Store) Listen(ctx context.Context) {
	for !s.pooled && ctx.Err() == nil {
		// A failure needs no report: polling covers for it, and whoever polls meets the same fault.
		_ = s.listen(ctx)
		delay.Sleep(ctx, time.Second)
	}
}

func (s *Store) listen(ctx context.Context) error {
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close(ctx) }()
	limitSilence(conn, usualSilence)
	if _, err := conn.Exec(ctx, "LISTEN finalityd"); err != nil {
		return err
	}
	for {
		notification, err := nextNotification(ctx, conn)
		if err != nil {
			return err
		}
		origin, list, _ := strings.Cut(notification.Payload, " ")
		if origin == s.hints.origin {
			continue
		}
		var topics []Topic
		for word := range strings.FieldsSeq(list) {
			topics = append(topics, Topic(word))
		}
		s.hints.fire(topics)
	}
}

// nextNotification pings while it waits, so that only a dead connection is silent.
func nextNotification(ctx context.Context, conn *pgx.Conn) (*pgconn.Notification, error) {
	for {
		wait, cancel := context.WithTimeout(ctx, usualSilence/2)
		notification, err := conn.WaitForNotification(wait)
		cancel()
		if !pgconn.Timeout(err) {
			return notification, err
		}
		if err := conn.Ping(ctx); err != nil {
			return nil, err
		}
	}
}
