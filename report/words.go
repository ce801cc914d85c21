package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"flashjudge/report/traffic"

	"github.com/dustin/go-humanize"
)

// printable escapes whatever is not a visible character or a space, so that no text can move the
// cursor, start a line or reverse the text around it. Every format passes all text through it.
func printable(s string) string {
	var b strings.Builder
	for _, r := range s { // invalid bytes come out as U+FFFD
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

func number[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// Count returns a number and its noun, as in "1 order" and "2,000 orders".
func Count[N int | int64](n N, noun string) string { return number(n) + " " + noun + when(n != 1, "s") }

// FirstFew lists the first few values, and says how many more there are.
func FirstFew[T string | int32](values []T) string {
	const few = 8
	texts := each(values[:min(few, len(values))], func(v T) string { return fmt.Sprint(v) })
	return strings.Join(texts, ", ") + when(len(values) > few, " and "+number(len(values)-few)+" more")
}

// when returns the text if the condition holds, and otherwise nothing.
func when[S ~string](condition bool, text S) S {
	if condition {
		return text
	}
	return ""
}

// each returns the result of f for each value.
func each[T, U any](values []T, f func(T) U) []U {
	results := make([]U, len(values))
	for i, v := range values {
		results[i] = f(v)
	}
	return results
}

// sum adds up the result of f for each value.
func sum[T any, N ~int | ~int64 | ~float64](values []T, f func(T) N) (total N) {
	for _, v := range values {
		total += f(v)
	}
	return total
}

// nonEmpty returns the texts that are not empty.
func nonEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(s string) bool { return s == "" })
}

// distinct joins lists, and drops repeated lines.
func distinct(lists ...[]string) (lines []string) {
	for _, line := range slices.Concat(lists...) {
		if !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// ratio returns part / whole, or zero if whole is zero.
func ratio(part, whole int) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// percent rounds down, so that 100% means all.
func percent(share float64) string {
	return strconv.FormatFloat(math.Floor(share*1e4+1e-9)/100, 'f', -1, 64) + "%"
}

// duration formats d with about three digits.
func duration(d time.Duration) string {
	switch ms := traffic.Milliseconds(d); {
	case ms >= 1000:
		return fmt.Sprintf("%.2f s", d.Seconds())
	case ms >= 100:
		return fmt.Sprintf("%.0f ms", ms)
	case ms >= 10:
		return fmt.Sprintf("%.1f ms", ms)
	case ms >= 0.1:
		return fmt.Sprintf("%.2f ms", ms)
	default:
		return fmt.Sprintf("%.3f ms", ms)
	}
}

func seconds(s float64) string { return duration(time.Duration(s * float64(time.Second))) }

func microseconds(n float64) string { return fmt.Sprintf("%.1f µs", n) }

// listCounts lists counts, highest first, as in "12 timeout, 1 reset".
func listCounts(counts map[string]int) string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
	return strings.Join(each(names, func(name string) string { return number(counts[name]) + " " + name }), ", ")
}
