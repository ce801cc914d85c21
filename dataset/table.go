package dataset

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// table describes one kind of row: users, foods or seats. Every format is read and written through it.
type table struct {
	name    string // in MySQL; the CSV file has the plural
	columns []column
	maxRows int
	// secret is set if no cell may be quoted in an error: in a shifted row, any can be a password.
	secret bool
	add    func(b *builder, r *row)
	// rows yields the cells of each row, in a slice that it reuses.
	rows func(d *Dataset) iter.Seq[[]string]
}

type column struct {
	name     string
	aliases  []string // other headings, as normalizeHeading gives them
	text     bool
	unique   bool
	optional bool
}

var userTable = &table{
	name: "user", maxRows: MaxUsers, secret: true, add: (*builder).addUser,
	columns: []column{
		{name: "id", aliases: []string{"userid"}},
		{name: "name", aliases: []string{"username"}, text: true, unique: true},
		{name: "password", text: true},
	},
	rows: func(d *Dataset) iter.Seq[[]string] {
		return cellsOf(d.Users, func(to []string, u User) []string { return append(to, itoa(u.ID), u.Name, u.Password) })
	},
}

var foodTable = &table{
	name: "food", maxRows: MaxFoods, add: (*builder).addFood,
	columns: []column{{name: "id", aliases: []string{"foodid"}}, {name: "stock"}, {name: "price"}},
	rows: func(d *Dataset) iter.Seq[[]string] {
		return cellsOf(d.Foods, func(to []string, f Food) []string { return append(to, itoa(f.ID), itoa(f.Stock), itoa(f.Price)) })
	},
}

var seatTable = &table{
	name: "seat", maxRows: MaxSeats, add: (*builder).addSeat,
	columns: []column{
		{name: "id", aliases: []string{"seatid"}},
		{name: "area", aliases: []string{"areaname"}, text: true},
		{name: "x"},
		{name: "y"},
		{name: "price"},
		{name: "area_id", optional: true},
	},
	rows: func(d *Dataset) iter.Seq[[]string] {
		return func(yield func([]string) bool) {
			for _, a := range d.Areas {
				for _, s := range a.Seats {
					if !yield([]string{itoa(s.ID), a.Name, itoa(s.X), itoa(s.Y), itoa(a.Price), itoa(a.ID)}) {
						return
					}
				}
			}
		}
	},
}

func cellsOf[T any](items []T, cells func(to []string, item T) []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		var row []string
		for _, item := range items {
			row = cells(row[:0], item)
			if !yield(row) {
				return
			}
		}
	}
}

func itoa(n int32) string { return strconv.Itoa(int(n)) }

// tablesOf returns the tables that a scenario reads.
func tablesOf(scenario string) []*table {
	if scenario == ScenarioSeat {
		return []*table{userTable, seatTable}
	}
	return []*table{userTable, foodTable}
}

// tables returns the tables that the dataset fills.
func (d *Dataset) tables() []*table {
	tables := []*table{userTable}
	if len(d.Foods) > 0 {
		tables = append(tables, foodTable)
	}
	if len(d.Areas) > 0 {
		tables = append(tables, seatTable)
	}
	return tables
}

func (t *table) fileName() string { return t.name + "s.csv" }

func (t *table) columnNames() []string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return names
}

// layout says where each column of a table is among the cells of a source's rows.
type layout struct {
	table *table
	index []int // by column; -1 for one that is absent
	width int   // cells in a row
	found int   // columns that are present
}

// layoutOf finds the table's columns among headings. After an error, the layout has the columns that were found.
func (t *table) layoutOf(headings []string) (layout, error) {
	normal := make([]string, len(headings))
	for i, h := range headings {
		normal[i] = normalizeHeading(h)
	}
	l := layout{table: t, width: len(headings)}
	var problems []string
	for _, c := range t.columns {
		at := slices.Index(normal, normalizeHeading(c.name))
		if at < 0 {
			at = slices.IndexFunc(normal, func(h string) bool { return slices.Contains(c.aliases, h) })
		}
		switch {
		case at < 0 && !c.optional:
			problems = append(problems, "no column "+c.name)
		case at >= 0 && slices.Contains(normal[at+1:], normal[at]):
			problems = append(problems, "two columns called "+c.name)
		}
		if at >= 0 {
			l.found++
		}
		l.index = append(l.index, at)
	}
	if problems != nil {
		return l, fmt.Errorf("has %s; the columns are %s", strings.Join(problems, " and "), strings.Join(t.columnNames(), ", "))
	}
	return l, nil
}

// normalizeHeading makes "User ID", "user_id" and "userId" equal.
func normalizeHeading(heading string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}
