package config

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/finalityd/finalityd/internal/textfile"
)

const maxFileSize = 16 << 20

var errNotUTF8 = errors.New("is not UTF-8 text: save it as UTF-8")

// ReadText reads a file that a setting names. Its errors leave naming the file to the caller.
func ReadText(path string) ([]byte, error) {
	text, err := textfile.Read(path, maxFileSize)
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		return nil, fmt.Errorf("is larger than %d MiB: check that it is the right file", maxFileSize>>20)
	case err != nil:
		return nil, fmt.Errorf("cannot be read (%w): check the path and its permissions", err)
	case bytes.IndexByte(text, 0) >= 0: // as UTF-16 without a byte order mark has
		return nil, errNotUTF8
	}
	return text, nil
}

// ReadTokens reads a file of tokens, one a line. Blank lines and those that start with # are skipped.
func ReadTokens(path string) ([]string, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	var tokens []string
	for i, line := range strings.Split(string(text), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		token, err := parseToken(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: a token %w", i+1, err)
		}
		tokens = append(tokens, token)
	}
	if len(tokens) == 0 {
		return nil, errors.New("holds no token: write one on each line")
	}
	return tokens, nil
}
