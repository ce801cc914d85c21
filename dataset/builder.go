package dataset

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

// builder collects rows from any format, validates them and makes a Dataset.
type builder struct {
	tables  []*table
	sources map[*table]*rowSource
	users   []User
	foods   []Food
	seats   []seatRow
}

// rowSource is where a table's rows came from.
type rowSource struct {
	name  string  // a file, or a MySQL table
	lines []int32 // by row; 0 where the source has no lines
}

type seatRow struct {
	Seat
	area   string
	areaID int32 // 0 if the source has no such column
	price  int32
}

func newBuilder(scenario string) *builder {
	b := &builder{tables: tablesOf(scenario), sources: map[*table]*rowSource{}}
	for _, t := range b.tables {
		b.sources[t] = &rowSource{}
	}
	return b
}

func (b *builder) addUser(r *row) {
	b.users = appendDoubling(b.users, User{ID: r.id(0), Name: r.text(1), Password: r.text(2)})
}

func (b *builder) addFood(r *row) {
	b.foods = append(b.foods, Food{ID: r.id(0), Stock: r.number(1, 0, math.MaxInt32), Price: r.number(2, 0, maxReadPrice)})
}

func (b *builder) addSeat(r *row) {
	s := seatRow{
		Seat:  Seat{ID: r.id(0), X: r.number(2, 0, math.MaxInt32), Y: r.number(3, 0, math.MaxInt32)},
		area:  r.text(1),
		price: r.number(4, 0, maxReadPrice),
	}
	if r.index[5] >= 0 {
		s.areaID = r.id(5)
	}
	b.seats = appendDoubling(b.seats, s)
}

// appendDoubling doubles a full list's capacity. append adds only a quarter, and copies three times as often.
func appendDoubling[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list))
	}
	return append(list, item)
}

// add validates and stores one row.
func (b *builder) add(ctx context.Context, r *row) error {
	o := b.sources[r.table]
	if len(o.lines) == r.table.maxRows {
		return fmt.Errorf("%s has more than the limit of %d %ss", o.name, r.table.maxRows, r.table.name)
	}
	o.lines = appendDoubling(o.lines, int32(r.line))
	r.table.add(b, r)
	if r.err != nil {
		return o.errorf(len(o.lines)-1, "%w", r.err)
	}
	return ctx.Err()
}

// position returns "line N" or "row N" for the row at index i.
func (o *rowSource) position(i int) string {
	if o.lines[i] == 0 {
		return fmt.Sprintf("row %d", i+1)
	}
	return fmt.Sprintf("line %d", o.lines[i])
}

func (o *rowSource) errorf(i int, format string, args ...any) error {
	return fmt.Errorf("%s, %s: %w", o.name, o.position(i), fmt.Errorf(format, args...))
}

// finish makes the checks that compare rows, and sorts the rows by id.
func (b *builder) finish() (*Dataset, error) {
	for _, t := range b.tables {
		if o := b.sources[t]; len(o.lines) == 0 {
			return nil, fmt.Errorf("%s has no %s rows; `judge data` generates them", o.name, t.name)
		}
	}
	users := b.sources[userTable]
	if i, first := firstDuplicate(b.users, func(u User) string { return u.Name }); i >= 0 {
		return nil, users.errorf(i, "user %d has the name of user %d (%s)", b.users[i].ID, b.users[first].ID, users.position(first))
	}
	if err := sortByID(b.users, users, func(u User) int32 { return u.ID }); err != nil {
		return nil, err
	}
	if b.users[0].ID != AdminID {
		return nil, fmt.Errorf("%s has no user %d, who is the administrator", users.name, AdminID)
	}
	if err := sortByID(b.foods, b.sources[foodTable], func(f Food) int32 { return f.ID }); err != nil {
		return nil, err
	}
	areas, err := groupSeats(b.seats, b.sources[seatTable])
	if err != nil {
		return nil, err
	}
	return &Dataset{Users: b.users, Catalog: Catalog{Foods: b.foods, Areas: areas}}, nil
}

// sortByID sorts rows. It fails if two share an id.
func sortByID[T any](rows []T, o *rowSource, id func(T) int32) error {
	ascending := true
	for i := 1; i < len(rows) && ascending; i++ {
		ascending = id(rows[i-1]) < id(rows[i])
	}
	if ascending {
		return nil
	}
	if i, first := firstDuplicate(rows, id); i >= 0 {
		return o.errorf(i, "id %d is already used on %s", id(rows[i]), o.position(first))
	}
	slices.SortFunc(rows, func(a, b T) int { return cmp.Compare(id(a), id(b)) })
	return nil
}

// firstDuplicate returns the index of the first row that repeats a key, and the index of the earlier
// row with that key. Both are -1 if the keys are unique.
func firstDuplicate[T any, K comparable](rows []T, key func(T) K) (duplicate, first int) {
	seen := make(map[K]struct{}, len(rows))
	for i, r := range rows {
		k := key(r)
		seen[k] = struct{}{}
		if len(seen) == i { // the map did not grow
			return i, slices.IndexFunc(rows, func(r T) bool { return key(r) == k })
		}
	}
	return -1, -1
}
