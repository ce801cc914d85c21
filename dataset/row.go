package dataset

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxTextLen = 255 // characters, as in the contest's schema
	// maxReadPrice keeps the total of any order within 32 bits.
	maxReadPrice = 100_000_000
)

// row is a row being read. Its methods take a column's index in the table. The first error is
// stored in err.
type row struct {
	layout
	cells []string
	line  int // 0 where the source has no lines
	// localNumbers is set if numbers may be written as a spreadsheet shows them.
	localNumbers bool
	err          error
}

func (r *row) cell(column int) string {
	if at := r.index[column]; at >= 0 && at < len(r.cells) {
		return r.cells[at]
	}
	return ""
}

func (r *row) fail(column int, problem string) {
	if r.err != nil {
		return
	}
	name := r.table.columns[column].name
	if cell := r.cell(column); cell != "" && !r.table.secret {
		name = fmt.Sprintf("%s %.40q", name, cell)
	}
	r.err = fmt.Errorf("%s %s", name, problem)
}

func (r *row) text(column int) string {
	cell := r.cell(column)
	switch {
	case cell == "":
		r.fail(column, "is empty")
	case !utf8.ValidString(cell):
		r.fail(column, "is not UTF-8; save the data as UTF-8")
	case len(cell) > maxTextLen && utf8.RuneCountInString(cell) > maxTextLen:
		r.fail(column, fmt.Sprintf("is longer than %d characters", maxTextLen))
	case strings.ContainsFunc(cell, unicode.IsControl):
		r.fail(column, "holds a line break or another control character")
	}
	return cell
}

func (r *row) id(column int) int32 { return r.number(column, 1, math.MaxInt32) }

func (r *row) number(column int, minimum, maximum int64) int32 {
	n, err := parseInteger(r.cell(column), r.localNumbers)
	switch {
	case err != nil:
		r.fail(column, err.Error())
	case n < minimum || n > maximum:
		r.fail(column, fmt.Sprintf("must be from %d to %d", minimum, maximum))
	}
	return int32(n)
}

var (
	// zeroFraction matches 1000.0, 1000,00 and 1000.
	zeroFraction = regexp.MustCompile(`^([+-]?\d+)[.,]0*$`)
	// scientific matches 1e+05, as R writes 100000.
	scientific = regexp.MustCompile(`^\d(\.\d+)?[eE]\+?0?\d$`)
	// ambiguous matches 1,000 and 1.000, each a thousand in some countries and one in others.
	ambiguous = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
	// grouped matches 1,000,000 and 1.000,00 and 1 000, and captures the digits before the fraction.
	grouped = regexp.MustCompile(`^([+-]?[1-9]\d{0,2})(?:((?:,\d{3})+)(?:\.0+)?|((?:\.\d{3})+)(?:,0+)?|((?:[\pZ'’]\d{3})+)(?:[.,]0+)?)$`)
)

// parseInteger reads a whole number. One that is too large is returned as the largest int64.
func parseInteger(s string, local bool) (int64, error) {
	n, err := strconv.ParseInt(s, 10, 64)
	switch {
	case err == nil || errors.Is(err, strconv.ErrRange):
		return n, nil
	case s == "":
		return 0, errors.New("is empty")
	case local && ambiguous.MatchString(s):
		return 0, errors.New("has a separator that could mean thousands or decimals; write plain digits")
	}
	if m := zeroFraction.FindStringSubmatch(s); m != nil {
		return parseInteger(m[1], false)
	}
	if f, _ := strconv.ParseFloat(s, 64); scientific.MatchString(s) && f == math.Trunc(f) {
		return int64(f), nil
	}
	if m := grouped.FindStringSubmatch(s); local && m != nil {
		groups := strings.FieldsFunc(strings.Join(m[2:], ""), func(r rune) bool { return !unicode.IsDigit(r) })
		return parseInteger(m[1]+strings.Join(groups, ""), false)
	}
	return 0, errors.New("is not a whole number; write plain digits")
}
