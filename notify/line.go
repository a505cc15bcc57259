package notify

import (
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/finalityd/finalityd/internal/delay"
	"github.com/finalityd/finalityd/schema"
	"github.com/finalityd/finalityd/wire"
)

const (
	maxSending = 32
	// Retries that hang must leave room for other subjects.
	maxRetrying = maxSending / 2
	maxQueued   = 256
	// A delivery that has waited this long is asked for anew, well before the lease could have moved.
	claimLife = 2 * time.Second
)

var backoff = delay.Backoff{First: time.Second, Longest: 10 * time.Minute, Less: 0.2}

type claim struct {
	*schema.DueDelivery
	expires time.Time
}

// line holds one webhook's deliveries from the round that hands them out to the round that records them.
type line struct {
	log *slog.Logger

	mu       sync.Mutex
	hook     *schema.Webhook
	stopped  bool // paused, gone or deleted
	queue    []claim
	held     map[int64]*schema.DueDelivery // by turn: queued, being sent, or among the results
	senders  int
	results  []schema.DeliveryResult
	breaker  breaker
	hurry    bool
	probeOld bool // the next probe is a retry, not the newest event
}

func newLine(log *slog.Logger) *line {
	return &line{log: log, held: map[int64]*schema.DueDelivery{}}
}

// configure takes a webhook's new settings. Somebody is watching, so a probe may go at once.
func (l *line) configure(hook *schema.Webhook) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hook, l.stopped, l.breaker.nextProbe, l.probeOld = hook, hook.PauseReason != "", time.Time{}, false
	if l.stopped {
		l.dropQueue()
	}
}

func (l *line) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stopped = true
	l.dropQueue()
}

func (l *line) dropQueue() {
	for _, queued := range l.queue {
		delete(l.held, queued.Turn)
	}
	l.queue = nil
}

// contribute adds the line's results, holdings and wants to a round.
func (l *line) contribute(round *schema.DeliveryRound, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, result := range l.results {
		delete(l.held, result.Turn)
	}
	round.Results, l.results = append(round.Results, l.results...), nil
	want := schema.DeliveryWant{WebhookID: l.hook.ID, Retries: maxRetrying, Hurry: l.hurry}
	for turn, delivery := range l.held {
		round.Held = append(round.Held, turn)
		if delivery.Tries > 0 {
			want.Retries--
		}
	}
	want.Retries = max(want.Retries, 0)
	switch {
	case l.stopped, l.breaker.down() && now.Before(l.breaker.nextProbe):
		return
	case l.breaker.down():
		want.Retries, want.Newest, want.GiveUp = 1, 1, true
	case len(l.queue) <= maxQueued/2:
		want.Oldest = maxQueued - len(l.queue)
	}
	round.Wants, l.hurry = append(round.Wants, want), false
}

// accept queues what a round handed out, retries first, and returns how many senders to start.
func (l *line) accept(due []*schema.DueDelivery, asked time.Time) (start int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.breaker.down() && len(due) > 0 {
		due = l.probe(due, asked)
	}
	if l.stopped {
		return 0
	}
	var retries []claim
	for _, delivery := range due {
		l.held[delivery.Turn] = delivery
		if c := (claim{delivery, time.Now().Add(claimLife)}); delivery.Tries > 0 {
			retries = append(retries, c)
		} else {
			l.queue = append(l.queue, c)
		}
	}
	l.queue = slices.Insert(l.queue, 0, retries...)
	start = min(len(l.queue), maxSending-l.senders)
	l.senders += start
	return start
}

// probe picks a retry and the newest event by turns, so that neither kind, if it always fails, hides
// a receiver that would take the other.
func (l *line) probe(due []*schema.DueDelivery, now time.Time) []*schema.DueDelivery {
	if now.Before(l.breaker.nextProbe) {
		return nil
	}
	l.breaker.probed(now)
	at := max(0, slices.IndexFunc(due, func(d *schema.DueDelivery) bool { return (d.Tries > 0) == l.probeOld }))
	l.probeOld = !l.probeOld
	return due[at : at+1]
}

// nextProbe is when the receiver may next be probed, if it is down.
func (l *line) nextProbe() (at time.Time, down bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.breaker.nextProbe, l.breaker.down() && !l.stopped
}

// next gives a sender its next delivery. Nil ends the sender.
func (l *line) next() (*schema.DueDelivery, *schema.Webhook) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == 0 {
		l.senders--
		return nil, nil
	}
	first := l.queue[0]
	l.queue[0], l.queue = claim{}, l.queue[1:]
	return first.DueDelivery, l.hook
}

// finish takes the outcome of an attempt that was made with the given settings.
func (l *line) finish(delivery *schema.DueDelivery, hook *schema.Webhook, attempt wire.DeliveryAttempt, asked time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, wasDown := time.Now(), l.breaker.down()
	result := schema.DeliveryResult{DueDelivery: delivery, Attempt: attempt, Delivered: accepted(attempt)}
	switch {
	case result.Delivered:
		l.hurry = l.breaker.succeeded(now) || l.hurry
		if wasDown {
			l.log.Info("the webhook's receiver is back")
		}
	case attempt.StatusCode == http.StatusGone:
		result.GoneAt = hook.Revision
		if hook == l.hook && !l.stopped {
			l.stopped = true
			l.log.Error("the receiver answered 410, so the webhook is paused; its events are kept until it is resumed or deleted")
		}
	default:
		result.RetryIn, result.AskedWait = max(backoff.After(delivery.Tries), asked), asked
		l.breaker.failed(now, attempt.StatusCode, delivery.Tries > 0, asked)
		if l.breaker.down() && !wasDown {
			l.log.Warn("the webhook's receiver is down; probing it until it returns", "status", attempt.StatusCode, "error", attempt.Error)
		} else if l.breaker.failures == 1 && delivery.Tries == 0 {
			l.log.Warn("a delivery failed and will be retried", "event", delivery.Event.ID, "status", attempt.StatusCode, "error", attempt.Error)
		}
	}
	l.results = append(l.results, result)
	if l.stopped || l.breaker.down() || slices.ContainsFunc(l.queue, func(c claim) bool { return now.After(c.expires) }) {
		l.dropQueue()
	}
}

func accepted(attempt wire.DeliveryAttempt) bool { return attempt.StatusCode/100 == 2 }
