package schema

// Every query here is written for an index. Young partitions and queues have no useful statistics,
// so the planner is told as much; that inflates costs, which would switch the JIT on. The cost of a page
// is the embedded database's, so that plans are the tested ones everywhere. A replica that freezes
// inside a transaction must not keep its locks.
const commonSettings = `SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
	set_config('random_page_cost', '1.1', true), set_config('idle_in_transaction_session_timeout', '10s', true), `

// waitLimit is below usualSilence, so that a slow read or a long wait for a lock is ended by the
// server, and is not taken for a dead connection.
const waitLimit = `'15s'`

// planning is a value of plan_cache_mode.
type planning string

const (
	// planEachTime is for filters that need plans that are made for their real arguments.
	planEachTime planning = "force_custom_plan"
	// planOnce is for routine statements, most of which take longer to plan than to run.
	planOnce planning = "force_generic_plan"
)

func (p planning) settings() string {
	return commonSettings + `set_config('plan_cache_mode', '` + string(p) + `', true), `
}

func (p planning) beginRead() []string {
	return []string{`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`, p.settings() + `set_config('statement_timeout', ` + waitLimit + `, true)`}
}

func (p planning) beginWrite() []string {
	return []string{`BEGIN ISOLATION LEVEL READ COMMITTED`, p.settings() + `set_config('lock_timeout', ` + waitLimit + `, true), ` +
		// What is acknowledged is on disk, whatever the server's default.
		`CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`}
}
