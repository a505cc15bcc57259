// Package clone fills a ledger for tests and benchmarks. A million requests or watches would take minutes
// through the API, so one goes through it, and its rows are copied in SQL.
//
// The copies' ids differ from the original's only in their last 12 digits, so they are listed together.
package clone
