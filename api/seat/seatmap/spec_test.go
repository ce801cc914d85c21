package seatmap

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

// vectors returns what pattern captures on the specification's page.
func vectors(t *testing.T, pattern string, atLeast int) [][]string {
	t.Helper()
	page, err := os.ReadFile("../../../docs/seat-map.md")
	if err != nil {
		t.Fatal(err)
	}
	found := regexp.MustCompile(pattern).FindAllStringSubmatch(string(page), -1)
	if len(found) < atLeast {
		t.Fatalf("found %d vectors, want at least %d", len(found), atLeast)
	}
	return found
}

// unhex reads lines of hex bytes, each of which may end in a comment.
func unhex(t *testing.T, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(regexp.MustCompile(`#.*|\s`).ReplaceAllString(text, ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestValidVectors(t *testing.T) {
	for _, v := range vectors(t, "(?s)```hex\\s(.*?)```\\s+```seats\\s(.*?)```", 5) {
		data := unhex(t, v[1])
		m, err := Decode(data)
		var got []string
		for i, s := range m.Seats {
			got = append(got, fmt.Sprintf("%d,%d,%d,%c", s.ID, s.X, s.Y, m.States[i].String()[0]))
		}
		if err != nil || fmt.Sprint(got) != fmt.Sprint(strings.Fields(v[2])) {
			t.Errorf("% x: decoded %v, %v", data, got, err)
		}
		if ours := Append(nil, m.Seats, m.States); !bytes.Equal(ours, data) {
			t.Errorf("% x: the encoder writes % x", data, ours)
		}
	}
}

func TestInvalidVectors(t *testing.T) {
	for _, v := range vectors(t, "(?m)^\\| `([0-9a-f ]+)` \\| (.*) \\|", 12) {
		if _, err := Decode(unhex(t, v[1])); !errors.Is(err, ErrMalformed) || !strings.HasSuffix(err.Error(), v[2]) {
			t.Errorf("%s: got %v, want: %s", v[1], err, v[2])
		}
	}
}
