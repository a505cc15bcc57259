// Package textfile reads text as people save it: as UTF-8, or as its byte order mark says.
//
// It returns UTF-8 without the mark. Its errors leave the path out, since a secret may have been given in its place.
package textfile

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrTooLarge is text that has more bytes than the limit.
var ErrTooLarge = errors.New("the text is too large")

// Read returns the text of a file, of up to limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	return ReadFrom(file, limit)
}

// ReadFrom is Read for a file that is open.
func ReadFrom(source io.Reader, limit int64) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), limit+1))
	if err != nil {
		return nil, withoutPath(err)
	}
	if int64(len(text)) > limit {
		return nil, ErrTooLarge
	}
	return text, nil
}

func withoutPath(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
