package cli

import (
	"errors"
	"strings"

	"github.com/finalityd/finalityd/internal/textfile"
	"github.com/finalityd/finalityd/wire"
)

// readText reads the file that a flag names, or standard input for "-". Errors leave the path out: it
// may be signed bytes that were given in its place.
func (t Terminal) readText(flag string, path word, limit int64) (string, error) {
	var text []byte
	var err error
	if path == "-" {
		text, err = textfile.ReadFrom(t.In, limit)
	} else {
		text, err = textfile.Read(string(path), limit)
	}
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		return "", misuse("%s: the file is over %d MiB", flag, limit>>20)
	case err != nil:
		return "", misuse("%s takes a file, or - for standard input: %w", flag, err)
	}
	return string(text), nil
}

// readSignedBytes returns "" if there is no path. The hex may be wrapped or quoted.
func (t Terminal) readSignedBytes(path word) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := t.readText("--raw", path, wire.MaxBodySize)
	if err != nil {
		return "", err
	}
	digits := strings.TrimPrefix(strings.ToLower(strings.Trim(strings.Join(strings.Fields(text), ""), `"`)), "0x")
	if digits == "" || strings.Trim(digits, "0123456789abcdef") != "" {
		return "", misuse("--raw: the input must be one signed transaction, in hex")
	}
	return "0x" + digits, nil
}
