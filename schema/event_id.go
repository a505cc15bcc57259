package schema

import "fmt"

// eventID is the public id of the event at a position. Ids sort in the order of the log.
func eventID(position, salt int64) string { return fmt.Sprintf("evt_%016x%08x", position, salt) }

// parseEventID undoes eventID.
func parseEventID(id string) (position, salt int64, ok bool) {
	_, err := fmt.Sscanf(id, "evt_%16x%8x", &position, &salt)
	return position, salt, err == nil && eventID(position, salt) == id
}
