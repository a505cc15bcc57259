package simulation

import "github.com/finalityd/finalityd/internal/pgtest"

// commitSent is, in PostgreSQL's protocol, the end of a Parse that a Bind follows. That is how a
// write's batch commits and a read does not.
const commitSent = "\x00COMMIT\x00\x00\x00B"

// losingCommit runs work, and cuts the first connection that is about to hear that its write has
// been committed. It reports whether there was one.
func (w *world) losingCommit(work func()) bool {
	lost := w.relay.Lay(commitSent, pgtest.CommitReply, (*pgtest.Link).Cut)
	defer w.relay.Lift()
	work()
	return lost()
}
