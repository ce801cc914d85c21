package seat

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	seatapi "flashjudge/api/seat"
	"flashjudge/reference"
)

// Only MySQL's clock decides whether a hold has expired, so the nodes' clocks need not agree.
const (
	sqlNow     = "UTC_TIMESTAMP(6)"
	sqlNever   = "'2000-01-01'"
	sqlForever = "'9999-01-01'"
)

// MySQL's error numbers.
const (
	errDuplicateKey = 1062
	errDeadlock     = 1213
)

// statements holds the SQL of each change, indexed by the number of seats.
type statements struct{ hold, release, order [seatapi.HoldLimit + 1]string }

// buildStatements makes each change one UPDATE that joins the table to itself, once for each seat. The join
// is empty unless every seat qualifies. So the change is all or nothing without an open transaction, and a
// node that dies leaves no lock behind.
//
// In the templates, # is a seat's position in the hold. Format arguments 1, 2 and 3 are the hold's key, its
// user and its length, and the seats' ids follow.
func (d *database) buildStatements() (s statements) {
	const active = "s#.hold = %[1]d AND s#.buyer IS NULL AND s#.taken_until > " + sqlNow
	for n := 1; n <= seatapi.HoldLimit; n++ {
		s.hold[n] = d.update(n, "s#.hold = %[1]d, s#.taken_until = "+sqlNow+" + INTERVAL %[3]d MICROSECOND",
			"s#.taken_until <= "+sqlNow)
		s.release[n] = d.update(n, "s#.taken_until = "+sqlNever, active)
		s.order[n] = d.update(n, "s#.buyer = %[2]d, s#.place = #, s#.taken_until = "+sqlForever, active)
	}
	return s
}

func (d *database) update(seats int, set, where string) string {
	var from, sets, wheres []string
	for place := range seats {
		at := strings.NewReplacer("#", fmt.Sprint(place))
		from = append(from, at.Replace("`@seat_slot` s#"))
		sets = append(sets, at.Replace(set))
		wheres = append(wheres, at.Replace(fmt.Sprintf("s#.id = %%[%d]d AND ", 4+place)+where))
	}
	return d.sql("UPDATE " + strings.Join(from, ", ") + " SET " + strings.Join(sets, ", ") +
		" WHERE " + strings.Join(wheres, " AND "))
}

// change runs one of the statements. It returns refusal if the seats did not qualify.
func (d *database) change(ctx context.Context, texts *[seatapi.HoldLimit + 1]string, h hold, length time.Duration, refusal error) error {
	var ids [seatapi.HoldLimit]int32
	for i, index := range h.seats.all() {
		ids[i] = d.venue.seats[index].id
	}
	text := fmt.Sprintf(texts[h.seats.size], h.key, h.key.user(), length.Microseconds(), ids[0], ids[1], ids[2], ids[3])
	for {
		result, err := d.db.ExecContext(ctx, text)
		if isMySQLError(err, errDeadlock) {
			continue // it was rolled back whole, and the context bounds the retries
		}
		if err != nil {
			return err
		}
		if rows, err := result.RowsAffected(); rows > 0 || err != nil {
			return err
		}
		return refusal
	}
}

func isMySQLError(err error, number uint16) bool {
	reply, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && reply.Number == number
}

func (d *database) hold(ctx context.Context, h hold, length time.Duration) error {
	return d.change(ctx, &d.statements.hold, h, length, reference.ErrSoldOut)
}

func (d *database) release(ctx context.Context, h hold) error {
	// Record the release first, so that an order that finds the seats freed can tell why.
	if _, err := d.db.ExecContext(ctx, d.sql("INSERT IGNORE INTO `@seat_released` VALUES (?)"), int64(h.key)); err != nil {
		return err
	}
	return d.change(ctx, &d.statements.release, h, 0, reference.ErrUnknownReservation)
}

func (d *database) order(ctx context.Context, h hold) error {
	err := d.change(ctx, &d.statements.order, h, 0, reference.ErrExpired)
	if isMySQLError(err, errDuplicateKey) {
		return reference.ErrOverLimit
	}
	if !errors.Is(err, reference.ErrExpired) {
		return err
	}
	const why = "SELECT EXISTS (SELECT 1 FROM `@seat_slot` WHERE buyer = ?), EXISTS (SELECT 1 FROM `@seat_released` WHERE hold = ?)"
	var ordered, released bool
	if err := d.db.QueryRowContext(ctx, d.sql(why), h.key.user(), int64(h.key)).Scan(&ordered, &released); err != nil {
		return err
	}
	return orderRefusal(ordered, released)
}

func (d *database) orders(ctx context.Context, user int32) (list []order, err error) {
	text := "SELECT id, buyer FROM `@seat_slot` WHERE buyer > 0 ORDER BY buyer"
	if user != reference.AllUsers {
		text = fmt.Sprint("SELECT id, buyer FROM `@seat_slot` WHERE buyer = ", user)
	}
	var id, buyer int64
	err = d.eachRow(ctx, text, func(rows *sql.Rows) error {
		if err := rows.Scan(&id, &buyer); err != nil {
			return err
		}
		if len(list) == 0 || list[len(list)-1].user != int32(buyer) {
			list = append(list, order{user: int32(buyer)})
		}
		list[len(list)-1].seats.add(d.venue.index[id])
		return nil
	})
	return list, err
}

// readSeats reads the state of every seat. Expiry times are counted from the start of the read.
func (d *database) readSeats(ctx context.Context, seats []seatState) error {
	const text = "SELECT id, hold, IF(buyer IS NULL, TIMESTAMPDIFF(MICROSECOND, " + sqlNow + ", taken_until), -1) " +
		"FROM `@seat_slot` WHERE taken_until > " + sqlNow
	clear(seats)
	start := now()
	var id, holder, left int64
	return d.eachRow(ctx, text, func(rows *sql.Rows) error {
		if err := rows.Scan(&id, &holder, &left); err != nil {
			return err
		}
		s := seatState{holdKey(holder), forever}
		if left >= 0 {
			s.expires = start + time.Duration(left)*time.Microsecond
		}
		seats[d.venue.index[id]] = s
		return nil
	})
}

func (d *database) eachRow(ctx context.Context, text string, read func(*sql.Rows) error) error {
	rows, err := d.db.QueryContext(ctx, d.sql(text))
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := read(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
