package intake

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-faster/jx"

	"github.com/finalityd/finalityd/wire"
)

// reader takes in one JSON value, which is known to be well-formed.
type reader func(value jx.Raw) error

// fields is the members that an object may have. encoding/json would not do: it matches names in
// any case, lets a repeated member win, and does not say which member a value's error belongs to.
type fields map[string]reader

// readBody reads a whole body, which must be one object.
func readBody(body []byte, known fields) error {
	if !utf8.Valid(body) {
		return malformed("is not UTF-8 text")
	}
	if !jx.Valid(body) {
		return malformed("is not well-formed JSON" + syntaxFault(body))
	}
	return readObject(body, "", known)
}

// syntaxFault says where a body goes wrong. It quotes one character at most, so no signed bytes.
func syntaxFault(body []byte) string {
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body, new(json.RawMessage))); ok {
		return fmt.Sprintf(": %v, at byte %d", fault, fault.Offset)
	}
	return ""
}

func malformed(detail string) *wire.Problem {
	problem := wire.Invalid("body", detail)
	problem.Status = http.StatusBadRequest
	return problem
}

// readObject reads the object at path, which is empty for a body. A null member counts as left out.
func readObject(object jx.Raw, path string, known fields) error {
	decoder, prefix := jx.DecodeBytes(object), path+"."
	if path == "" {
		path, prefix = "body", ""
	}
	if decoder.Next() != jx.Object {
		return wire.Invalid(path, "must be a JSON object")
	}
	var seen []string
	err := decoder.Obj(func(d *jx.Decoder, name string) error {
		read, ok := known[name]
		if !ok {
			return wire.Invalid(fmt.Sprintf("%s%.60s", prefix, name), "is not a known field; those are "+strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
		if slices.Contains(seen, name) {
			return wire.Invalid(prefix+name, "is given twice")
		}
		seen = append(seen, name)
		if d.Next() == jx.Null {
			return d.Null()
		}
		value, err := d.Raw()
		if err == nil {
			err = read(value)
		}
		return problemAt(prefix+name, err)
	})
	return problemAt(path, err)
}

// problemAt blames a field for an error, unless a field within it has been blamed.
func problemAt(field string, err error) error {
	if err == nil {
		return nil
	}
	return refusalAt(field, err)
}

func refusalAt(field string, err error) *wire.Problem {
	if problem, ok := errors.AsType[*wire.Problem](err); ok {
		return problem
	}
	return wire.Invalid(field, err.Error())
}

// elements splits a list of at most limit values. It is not nil for an empty one.
func elements(list jx.Raw, limit int) ([]jx.Raw, error) {
	each := jx.DecodeBytes(list)
	if each.Next() != jx.Array {
		return nil, errors.New("must be a list")
	}
	iterator, err := each.ArrIter()
	values := []jx.Raw{}
	for err == nil && iterator.Next() {
		if len(values) == limit {
			return nil, fmt.Errorf("has more than %d items", limit)
		}
		each.Next() // skips white space
		var value jx.Raw
		value, err = each.Raw()
		values = append(values, value)
	}
	return values, errors.Join(err, iterator.Err())
}

// into stores what parse makes of a value.
func into[T any](target *T, parse func(jx.Raw) (T, error)) reader {
	return func(value jx.Raw) (err error) {
		*target, err = parse(value)
		return err
	}
}

// optional is into for a member whose absence must be told from its zero.
func optional[T any](target **T, parse func(jx.Raw) (T, error)) reader {
	return func(value jx.Raw) error {
		parsed, err := parse(value)
		*target = &parsed
		return err
	}
}
