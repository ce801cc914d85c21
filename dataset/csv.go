package dataset

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	separators = ",;\t|"
	// maxTitleLines is how many lines are searched for the header.
	maxTitleLines = 50
)

func (b *builder) readFolder(ctx context.Context, dir string) error {
	for _, t := range b.tables {
		path, found := findFile(dir, t.fileName())
		if !found {
			return fmt.Errorf("%s has no %s (columns: %s)", dir, t.fileName(), strings.Join(t.columnNames(), ", "))
		}
		if err := readFile(path, func(text *bufio.Reader) error { return b.readCSV(ctx, t, path, text) }); err != nil {
			return err
		}
	}
	return nil
}

// findFile returns the path of a file in dir, in whatever letter case it has there.
func findFile(dir, name string) (path string, found bool) {
	path = filepath.Join(dir, name)
	if _, err := os.Lstat(path); !errors.Is(err, os.ErrNotExist) {
		return path, true
	}
	entries, _ := os.ReadDir(dir) // a missing folder has no files
	for _, e := range entries {
		if strings.EqualFold(e.Name(), name) {
			return filepath.Join(dir, e.Name()), true
		}
	}
	return path, false
}

func (b *builder) readCSV(ctx context.Context, t *table, path string, text *bufio.Reader) error {
	b.sources[t].name = path
	text = withLineFeeds(text)
	h, err := readHeader(t, path, text)
	if err != nil {
		return err
	}
	r := &row{layout: h.layout, localNumbers: true}
	return h.readRows(path, text, func(line int, cells []string) error {
		r.line, r.cells = line, cells
		return b.add(ctx, r)
	})
}

// withLineFeeds makes the lines of a text end in LF, if they end in CR alone.
func withLineFeeds(text *bufio.Reader) *bufio.Reader {
	// A real read error from Peek is returned again by the next read.
	if start, _ := text.Peek(bufferSize); !bytes.Contains(start, []byte("\n")) {
		return bufio.NewReaderSize(crReader{text}, bufferSize)
	}
	return text
}

// readRows calls use for each row after the header that is not empty. The slice of cells is reused.
func (h header) readRows(path string, text io.Reader, use func(line int, cells []string) error) error {
	records := newCSVReader(text, h.separator)
	for {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf(`%s, line %d: %w; put a cell with a " in quotes, and double the one inside`, path, h.line+bad.StartLine, bad.Err)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		line, _ := records.FieldPos(0)
		line += h.line
		cells = trimCells(cells)
		if len(cells) == 0 {
			continue
		}
		if len(cells) > h.width {
			return fmt.Errorf("%s, line %d: %d cells under a header of %d; put a cell with a %q in quotes",
				path, line, len(cells), h.width, h.separator)
		}
		if err := use(line, cells); err != nil {
			return err
		}
	}
}

// crReader reads Excel's "CSV (Macintosh)", whose lines end in CR alone.
type crReader struct{ io.Reader }

func (r crReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma = separator
	r.FieldsPerRecord = -1
	r.ReuseRecord = true
	r.TrimLeadingSpace = separator != '\t' // otherwise it would skip empty cells between tabs
	return r
}

// trimCells removes the space around each cell, and the empty cells at the end.
func trimCells(cells []string) []string {
	end := 0
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
		if cells[i] != "" {
			end = i + 1
		}
	}
	return cells[:end]
}

type header struct {
	layout
	separator rune
	line      int
}

// readHeader reads up to the first line that names all the table's columns. Its errors quote
// nothing from the file, because its first line may hold a password.
func readHeader(t *table, path string, text *bufio.Reader) (header, error) {
	problem := fmt.Errorf("%s has no header line; it needs one that names %s, in a file saved as CSV in UTF-8",
		path, strings.Join(t.columnNames(), ", "))
	maxFound := 0
	for line := 1; line <= maxTitleLines; line++ {
		raw, readErr := text.ReadSlice('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) && !errors.Is(readErr, bufio.ErrBufferFull) {
			return header{}, fmt.Errorf("%s: %w", path, readErr)
		}
		content := strings.TrimRight(string(raw), "\r\n")
		for _, separator := range separators {
			headings, _ := newCSVReader(strings.NewReader(content), separator).Read() // a title need not parse
			l, err := t.layoutOf(headings)
			if err == nil {
				return header{l, separator, line}, nil
			}
			if l.found > maxFound {
				maxFound = l.found
				problem = fmt.Errorf("%s, line %d: the header %w", path, line, err)
			}
		}
		if readErr != nil {
			break
		}
	}
	return header{}, problem
}

func (d *Dataset) writeCSV(ctx context.Context, w io.Writer, t *table) error {
	out := csv.NewWriter(w)
	if err := out.Write(t.columnNames()); err != nil {
		return err
	}
	for cells := range t.rows(d) {
		if i := slices.IndexFunc(cells, func(c string) bool { return c != strings.TrimSpace(c) }); i >= 0 {
			return fmt.Errorf("the %s of %s %s starts or ends with a space, which CSV would lose; write a .sql file",
				t.columns[i].name, t.name, cells[0])
		}
		if err := errors.Join(out.Write(cells), ctx.Err()); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}
