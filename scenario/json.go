package scenario

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/go-faster/jx"
)

// Field reads the value of the i-th of the keys that it was given with.
type Field func(d *jx.Decoder, i int) error

// Read parses a whole body, which must be one JSON value.
func (b *Buyer) Read(body []byte, value func(*jx.Decoder) error) error {
	b.dec.ResetBytes(body)
	if err := value(&b.dec); err != nil {
		return err
	}
	if err := b.dec.Skip(); err != io.EOF { //nolint:errorlint // a wrapped EOF is a cut second value
		return errors.New("there is more after the JSON")
	}
	return nil
}

// ReadObject parses a body that is one object.
func (b *Buyer) ReadObject(body []byte, keys []string, field Field) error {
	return b.Read(body, func(d *jx.Decoder) error { return Object(d, keys, len(keys), field) })
}

// Object reads an object, in which the first `required` keys must be. It skips unknown keys.
func Object(d *jx.Decoder, keys []string, required int, field Field) error {
	if d.Next() != jx.Object {
		return errors.New("expected a JSON object")
	}
	var seen uint
	var flaw error // kept apart, since jx would wrap it in its own words
	err := d.ObjBytes(func(d *jx.Decoder, key []byte) error {
		for i, want := range keys {
			if string(key) == want {
				seen |= 1 << i
				if err := field(d, i); err != nil {
					flaw = fmt.Errorf("%q: %w", want, err)
				}
				return flaw
			}
		}
		return d.Skip()
	})
	if err != nil {
		return orMalformed(flaw)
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
	var flaw error
	switch d.Next() {
	case jx.Null:
		return d.Null()
	case jx.Object:
		if d.ObjBytes(func(*jx.Decoder, []byte) error { return io.EOF }) == nil {
			return nil
		}
	case jx.Array:
		if d.Arr(func(d *jx.Decoder) error { flaw = element(d); return flaw }) != nil {
			return orMalformed(flaw)
		}
		return nil
	}
	return errors.New("expected a JSON array")
}

func orMalformed(flaw error) error {
	if flaw == nil {
		return errors.New("the JSON is malformed")
	}
	return flaw
}

// Int reads an integer.
func Int(d *jx.Decoder) (int64, error) {
	n, err := d.Int64()
	if err != nil {
		return 0, errors.New("expected an integer")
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
