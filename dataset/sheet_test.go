package dataset

import (
	"fmt"
	"strings"
	"testing"
)

func TestReadSheet(t *testing.T) {
	for text, want := range map[string]string{
		"":                                    "&{[] []}",
		"a,b":                                 "&{[a b] []}",
		"token\nx\n\ny\n":                     "&{[token] [[x] [y]]}",
		"\nUsers,,\na,b,c\n1,\"2,3\"\n":       "&{[a b c] [[1 2,3 ]]}",
		"\xff\xfea\x00\t\x00b\x00\r\x001\x00": "&{[a b] [[1 ]]}",
		"a;b\n1;2;3":                          "users.csv, line 2: 3 cells under a header of 2; put a cell with a ';' in quotes",
		"a\n1\n2\n3":                          "users.csv has more than the limit of 2 rows",
	} {
		sheet, err := ReadSheet("users.csv", strings.NewReader(text), 2)
		got := fmt.Sprint(sheet)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
