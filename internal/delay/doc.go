// Package delay is the pause between two tries: how long it is, and sitting it out.
//
// It imports the standard library alone, because the public client uses it.
package delay
