package notify

import (
	"time"

	"github.com/finalityd/finalityd/internal/delay"
)

const maxRetryAfter = time.Hour

var backoff = delay.Backoff{First: time.Second, Longest: 10 * time.Minute, Less: 0.2}
