package delay

import (
	"net/http"
	"strconv"
	"time"
)

// RetryAfter is the pause that a reply asks for, in seconds or as a date, up to longest.
// What cannot be read asks for none.
func RetryAfter(header http.Header, longest time.Duration) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longest.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(text); err == nil {
		return min(max(time.Until(date), 0), longest)
	}
	return 0
}
