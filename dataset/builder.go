package dataset

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
)

// builder collects rows from any format, and checks them into a Dataset.
type builder struct {
	tables  []*table
	origins map[*table]*origin
	users   []User
	foods   []Food
	seats   []seatRow
}

// origin is where a table's rows came from.
type origin struct {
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
	b := &builder{tables: tablesOf(scenario), origins: map[*table]*origin{}}
	for _, t := range b.tables {
		b.origins[t] = &origin{}
	}
	return b
}

func (b *builder) addUser(r *row) {
	b.users = appendDoubling(b.users, User{ID: r.id(0), Name: r.text(1), Password: r.text(2)})
}

func (b *builder) addFood(r *row) {
	b.foods = append(b.foods, Food{ID: r.id(0), Stock: r.number(1, 0, math.MaxInt32), Price: r.number(2, 0, priceLimit)})
}

func (b *builder) addSeat(r *row) {
	s := seatRow{
		Seat:  Seat{ID: r.id(0), X: r.number(2, 0, math.MaxInt32), Y: r.number(3, 0, math.MaxInt32)},
		area:  r.text(1),
		price: r.number(4, 0, priceLimit),
	}
	if r.index[5] >= 0 {
		s.areaID = r.id(5)
	}
	b.seats = appendDoubling(b.seats, s)
}

// appendDoubling copies a long list a third as often as append, which grows it by quarters.
func appendDoubling[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list))
	}
	return append(list, item)
}

// add takes in one row.
func (b *builder) add(ctx context.Context, r *row) error {
	o := b.origins[r.table]
	if len(o.lines) == r.table.max {
		return fmt.Errorf("%s has more than the limit of %d %ss", o.name, r.table.max, r.table.name)
	}
	o.lines = appendDoubling(o.lines, int32(r.line))
	if r.table.add(b, r); r.err != nil {
		return o.errorf(len(o.lines)-1, "%w", r.err)
	}
	return ctx.Err()
}

// place names the row of the given index.
func (o *origin) place(i int) string {
	if o.lines[i] == 0 {
		return fmt.Sprintf("row %d", i+1)
	}
	return fmt.Sprintf("line %d", o.lines[i])
}

func (o *origin) errorf(i int, format string, args ...any) error {
	return fmt.Errorf("%s, %s: %w", o.name, o.place(i), fmt.Errorf(format, args...))
}

// finish checks what concerns more than one row, and puts the rows in order.
func (b *builder) finish() (*Dataset, error) {
	for _, t := range b.tables {
		if o := b.origins[t]; len(o.lines) == 0 {
			return nil, fmt.Errorf("%s has no %s rows; `judge data` generates them", o.name, t.name)
		}
	}
	users := b.origins[userTable]
	if i, first := firstRepeat(b.users, func(u User) string { return u.Name }); i >= 0 {
		return nil, users.errorf(i, "user %d has the name of user %d (%s)", b.users[i].ID, b.users[first].ID, users.place(first))
	}
	if err := sortByID(b.users, users, func(u User) int32 { return u.ID }); err != nil {
		return nil, err
	}
	if b.users[0].ID != AdminID {
		return nil, fmt.Errorf("%s has no user %d, who is the administrator", users.name, AdminID)
	}
	if err := sortByID(b.foods, b.origins[foodTable], func(f Food) int32 { return f.ID }); err != nil {
		return nil, err
	}
	areas, err := groupSeats(b.seats, b.origins[seatTable])
	if err != nil {
		return nil, err
	}
	return &Dataset{Users: b.users, Goods: Goods{Foods: b.foods, Areas: areas}}, nil
}

// sortByID sorts rows, unless two share an id.
func sortByID[T any](rows []T, o *origin, id func(T) int32) error {
	rising := true
	for i := 1; i < len(rows) && rising; i++ {
		rising = id(rows[i-1]) < id(rows[i])
	}
	if rising {
		return nil
	}
	if i, first := firstRepeat(rows, id); i >= 0 {
		return o.errorf(i, "id %d is already used on %s", id(rows[i]), o.place(first))
	}
	slices.SortFunc(rows, func(a, b T) int { return cmp.Compare(id(a), id(b)) })
	return nil
}

// firstRepeat returns the index of the first row whose key an earlier row has, and that earlier
// row's; or -1 twice.
func firstRepeat[T any, K comparable](rows []T, key func(T) K) (repeat, first int) {
	seen := make(map[K]struct{}, len(rows))
	for i, r := range rows {
		k := key(r)
		if seen[k] = struct{}{}; len(seen) == i {
			return i, slices.IndexFunc(rows, func(r T) bool { return key(r) == k })
		}
	}
	return -1, -1
}
