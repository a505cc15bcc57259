package schema

import (
	"bytes"
	"encoding/json"
)

// jsonLines is a column of JSON documents, one a line, for large commits. As an array, pgx would copy them
// many times over while its buffer grows, and collecting that garbage costs more than encoding them.
type jsonLines struct{ text bytes.Buffer }

// jsonArray is the SQL that turns the parameter with such lines into an array. An empty line is null.
func jsonArray(parameter string) string {
	return `string_to_array(` + parameter + `, E'\n', '')::json[]`
}

func (l *jsonLines) add(value any) error { return json.NewEncoder(&l.text).Encode(value) }

// addUnless adds null in place of a document that is the same as the stored one.
func (l *jsonLines) addUnless(stored []byte, value any) error {
	start := l.text.Len()
	if err := l.add(value); err != nil {
		return err
	}
	if bytes.Equal(l.text.Bytes()[start:l.text.Len()-1], stored) {
		l.text.Truncate(start)
		l.text.WriteByte('\n')
	}
	return nil
}

// arg leaves out the last line's end, which would start another.
func (l *jsonLines) arg() []byte { return bytes.TrimSuffix(l.text.Bytes(), []byte("\n")) }
