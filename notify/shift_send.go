package notify

import "time"

// send works through a line's queue.
func (s *shift) send(line *line) {
	for delivery, hook := line.next(); delivery != nil; delivery, hook = line.next() {
		attempt, asked := s.courier.send(s.sending, &hook.Target, delivery.Event)
		if attempt.StatusCode == 0 && s.sending.Err() != nil {
			return // cut short by us, which is not the receiver's failure
		}
		result := resultFailed
		if accepted(attempt) {
			result = resultDelivered
			s.latency.Observe(max(time.Since(delivery.Event.Timestamp), 0).Seconds())
		}
		s.attempts.WithLabelValues(result).Observe(time.Since(attempt.At).Seconds())
		line.finish(delivery, hook, attempt, asked)
		select {
		case s.finished <- struct{}{}:
		default:
		}
	}
}
