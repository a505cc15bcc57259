package simulation

import (
	"crypto/sha256"
	"fmt"

	"github.com/finalityd/finalityd/internal/pgtest"
)

// commitSent is the name under which pgx prepares COMMIT. A write's batch uses it, and a read does not.
var commitSent = fmt.Sprintf("stmtcache_%.24x", sha256.Sum256([]byte("COMMIT")))

// losingCommit runs work, and cuts the first connection that is about to hear that its write has
// been committed. It reports whether there was one.
func (w *world) losingCommit(work func()) bool {
	lost := w.relay.Lay(commitSent, pgtest.CommitReply, (*pgtest.Link).Cut)
	defer w.relay.Lift()
	work()
	return lost()
}
