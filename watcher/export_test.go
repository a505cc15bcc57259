package watcher

// ProlongOutages makes the endpoints that are down seem to have been so for too long.
func (w *Watcher) ProlongOutages() {
	for _, m := range w.everyone() {
		m.update(func(s *memberState) { s.downSince = s.downSince.Add(-longestAbsence) })
	}
}

// HasFetchedAhead reports whether a block waits for the next call of Blocks.
func (w *Watcher) HasFetchedAhead() bool {
	w.ahead.mu.Lock()
	defer w.ahead.mu.Unlock()
	queue := w.ahead.queue
	return len(queue) > 0 && isClosed(queue[0].done) && len(queue[0].blocks) > 0
}
