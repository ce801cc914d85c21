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

	"github.com/dustin/go-humanize"
)

// plain spells out whatever is not a visible character or a space, so that no text can move the
// cursor, start a line of its own or reverse its neighbours. Every format passes all text through it.
func plain(s string) string {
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

func count[N int | int64](n N) string { return humanize.Comma(int64(n)) }

// counted is a count with its noun, as in "1 order" and "2 orders".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return count(n) + " " + noun
}

// percent rounds down, so that only all is 100%.
func percent(share float64) string {
	return strconv.FormatFloat(math.Floor(share*1e4+1e-9)/100, 'f', -1, 64) + "%"
}

// span gives a duration to about three digits.
func span(d time.Duration) string {
	switch ms := milliseconds(d); {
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

func seconds(s float64) string { return span(time.Duration(s * float64(time.Second))) }

// commonestFirst returns the kinds that were counted.
func commonestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b))
	})
}

// kinds lists counts, as in "12 timeout, 1 reset".
func kinds(counts map[string]int) string {
	var parts []string
	for _, kind := range commonestFirst(counts) {
		parts = append(parts, count(counts[kind])+" "+kind)
	}
	return strings.Join(parts, ", ")
}
