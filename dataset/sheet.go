package dataset

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
)

// Sheet is a CSV file with any columns. Every row has a cell for each column.
type Sheet struct {
	Columns []string
	Rows    [][]string
}

// ReadSheet reads CSV with a header line, in the encodings and with the separators and line endings
// that spreadsheets use. An empty text has no columns. Errors call it name, and quote nothing from it.
func ReadSheet(name string, from io.Reader, maxRows int) (*Sheet, error) {
	const maxColumns = 100
	text := withLineFeeds(decodeText(from))
	start, _ := text.Peek(bufferSize) // a real read error is returned again by the next read
	h, columns := guessHeader(start)
	if len(columns) > maxColumns {
		return nil, fmt.Errorf("%s has more than the limit of %d columns", name, maxColumns)
	}
	for range h.line {
		_, _ = text.ReadSlice('\n') // cannot fail before the end of the text: the line is buffered
	}
	sheet := &Sheet{Columns: columns}
	err := h.readRows(name, text, func(_ int, cells []string) error {
		if len(sheet.Rows) == maxRows {
			return fmt.Errorf("%s has more than the limit of %d rows", name, maxRows)
		}
		row := make([]string, len(columns))
		copy(row, cells)
		sheet.Rows = append(sheet.Rows, row)
		return nil
	})
	return sheet, err
}

// guessHeader returns the first line that is not empty, unless that has one cell and the next has
// several: it is then a title, or Excel's "sep=;".
func guessHeader(start []byte) (h header, columns []string) {
	h.separator = ','
	number := 0
	for line := range bytes.Lines(start) {
		number++
		cells, separator := splitLine(string(line))
		if len(cells) == 0 {
			continue
		}
		isFirst := columns == nil
		if isFirst || len(cells) > 1 {
			h = header{layout{width: len(cells)}, separator, number}
			columns = cells
		}
		if !isFirst || len(cells) > 1 {
			break
		}
	}
	return h, columns
}

// splitLine splits a line at the separator that gives the most cells.
func splitLine(line string) (cells []string, separator rune) {
	if strings.Trim(line, separators+" \r\n") == "" {
		return nil, 0
	}
	width := 0
	for _, candidate := range separators {
		if split, _ := newCSVReader(strings.NewReader(line), candidate).Read(); len(split) > width { // a title need not parse
			width = len(split)
			cells, separator = slices.Clone(split), candidate
		}
	}
	return trimCells(cells), separator
}
