package contest

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/go-faster/jx"
)

// Field reads the value under the i-th of the keys that it was given with.
type Field func(d *jx.Decoder, i int) error

// ReadObject parses a body that is one object, with all of the keys.
func (s *Session) ReadObject(body []byte, keys []string, field Field) error {
	s.dec.ResetBytes(body)
	return s.finish(Object(&s.dec, keys, len(keys), field))
}

// ReadList parses a body that is one array.
func (s *Session) ReadList(body []byte, element func(*jx.Decoder) error) error {
	s.dec.ResetBytes(body)
	return s.finish(List(&s.dec, element))
}

// finish returns the error of reading a body's value, or else an error if anything follows the value.
func (s *Session) finish(err error) error {
	if err == nil && s.dec.Skip() != io.EOF { //nolint:errorlint // a wrapped EOF is a cut second value
		return errors.New("there is more after the JSON")
	}
	return err
}

// Object reads an object, in which the first `required` keys must be. It skips unknown keys.
func Object(d *jx.Decoder, keys []string, required int, field Field) error {
	if d.Next() != jx.Object {
		return errors.New("expected a JSON object")
	}
	var seen uint
	var valueErr error // kept apart, since jx would wrap it
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		for i, want := range keys {
			if string(key) == want {
				seen |= 1 << i
				if err := field(d, i); err != nil {
					valueErr = fmt.Errorf("%q: %w", want, err)
				}
				return valueErr
			}
		}
		return d.Skip()
	})
	if err != nil {
		return orMalformed(valueErr)
	}
	for i, key := range keys[:required] {
		if seen&(1<<i) == 0 {
			return fmt.Errorf("%q is missing", key)
		}
	}
	return nil
}

// List reads an array. An empty one may also be written null or {}.
func List(d *jx.Decoder, element func(*jx.Decoder) error) error {
	var valueErr error
	switch d.Next() {
	case jx.Null:
		return d.Null()
	case jx.Object:
		if d.ObjBytes(func(*jx.Decoder, []byte) error { return io.EOF }) == nil {
			return nil
		}
	case jx.Array:
		err := d.Arr(func(d *jx.Decoder) error {
			valueErr = element(d)
			return valueErr
		})
		if err != nil {
			return orMalformed(valueErr)
		}
		return nil
	}
	return errors.New("expected a JSON array")
}

func orMalformed(valueErr error) error {
	if valueErr == nil {
		return errors.New("the JSON is malformed")
	}
	return valueErr
}

// ErrNotInteger is the error for any other value where an integer must be.
var ErrNotInteger = errors.New("expected an integer")

// Int reads an integer.
func Int(d *jx.Decoder) (int64, error) {
	n, err := d.Int64()
	if err != nil {
		return 0, ErrNotInteger
	}
	return n, nil
}

// Int32 reads an integer. One too large becomes the nearest that fits, which is still wrong.
func Int32(d *jx.Decoder) (int32, error) {
	n, err := Int(d)
	return int32(max(math.MinInt32, min(n, math.MaxInt32))), err
}

// Text reads a string that is not empty. It is valid until the decoder's next use.
func Text(d *jx.Decoder) ([]byte, error) {
	text, err := d.StrBytes()
	if err != nil || len(text) == 0 {
		return nil, errors.New("expected a string that is not empty")
	}
	return text, nil
}
