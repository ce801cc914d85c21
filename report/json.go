package report

import (
	"encoding/json"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
)

// Fields are fields of a JSON object, by name.
type Fields map[string]json.RawMessage

func writeJSON[T any](w io.Writer, value T) error {
	e := json.NewEncoder(w)
	e.SetIndent("", "  ")
	return e.Encode(value)
}

// readFile reads one of the judge's JSON files. A file of an absurd size is cut short.
func readFile(path string) ([]byte, error) {
	const maxSize = 64 << 20
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxSize))
}

// marshalWith encodes a struct, and adds more fields to its object.
func marshalWith[T, F any](value T, more map[string]F) (json.RawMessage, error) {
	object, err := json.Marshal(value)
	if err != nil || len(more) == 0 {
		return object, err
	}
	rest, err := json.Marshal(more)
	if err != nil {
		return nil, err
	}
	return slices.Concat(object[:len(object)-1], []byte(","), rest[1:]), nil
}

// unmarshalWith decodes an object into a struct, and returns the fields that the struct lacks.
func unmarshalWith[T any](text []byte, value *T) (more Fields, err error) {
	if err := json.Unmarshal(text, value); err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &more)
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		delete(more, name)
	}
	return more, err
}
