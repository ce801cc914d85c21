package seat

import (
	"database/sql"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	seatapi "flashjudge/api/seat"
	"flashjudge/internal/testenv"
)

func counter(t testing.TB, db *sql.DB, name string) (value int) {
	t.Helper()
	must(t, db.QueryRow("SHOW GLOBAL STATUS LIKE '"+name+"'").Scan(&name, &value))
	return value
}

// contendForSeats sells the given number of seats on three nodes, in holds of this size, with 120 attempts for each seat
// and a map loaded before each attempt. It returns MySQL's own count of all statements meanwhile,
// and of those among them that tried to change a seat.
func contendForSeats(t testing.TB, s stores, cache bool, seats, size int) (statements, updates int) {
	const attemptsPerSeat, buyers = 120, 100
	opts, db := s.options(long), s.connect(t)
	if !cache {
		opts.Redis = ""
	}
	var nodes []node
	for range 3 {
		more, stop := startCluster(t, opts, 1)
		defer stop() // or its reads would count against the next measurement
		nodes = append(nodes, more...)
	}
	count := func() (int, int) {
		return counter(t, db, "Queries"), counter(t, db, "Com_update") + counter(t, db, "Com_update_multi")
	}
	statementsBefore, updatesBefore := count()
	var attempts, users, orders atomic.Int64
	var buying sync.WaitGroup
	for range buyers {
		buying.Go(func() {
			u := login(nodes[0], 1+int(users.Add(1)))
			for i := int(attempts.Add(1) - 1); i < seats*attemptsPerSeat; i = int(attempts.Add(1) - 1) {
				first := 1 + i/(attemptsPerSeat*size)*size
				u.call(nodes[(i+1)%3], seatapi.Map, "1", "", "")
				r := u.hold(nodes[i%3], []int{first, first + 1, first + 2, first + 3}[:size]...)
				if r.ok() && u.order(nodes[(i+2)%3], r.field("hold_id")).ok() {
					orders.Add(1)
					u = login(nodes[0], 1+int(users.Add(1)))
				}
			}
		})
	}
	buying.Wait()
	if got := int(orders.Load()) * size; got != seats {
		t.Fatalf("sold %d of %d seats", got, seats)
	}
	statements, updates = count()
	return statements - statementsBefore, updates - updatesBefore
}

// The count of updates does not depend on speed, as that of the background reads does.
func TestCacheReducesMySQLLoad(t *testing.T) {
	s := stores{testenv.MariaDB(t), testenv.Redis(t)}
	const seats, size = 20, 2
	start := time.Now()
	statements, with := contendForSeats(t, s, true, seats, size)
	// Each node reads twice a second, in two statements. The rest allows for counting and connecting.
	if reads, limit := statements-with, 12*int(time.Since(start).Seconds()+1)+50; reads > limit {
		t.Errorf("%d other statements for %d maps, limit %d", reads, 120*seats, limit)
	}
	if _, without := contendForSeats(t, s, false, seats, size); without < 50*with {
		t.Errorf("%d updates with the cache, %d without", with, without)
	}
}

// BenchmarkCache prints how many times fewer statements MySQL runs with the cache than without.
func BenchmarkCache(b *testing.B) {
	s := stores{testenv.MariaDB(b), testenv.Redis(b)}
	for size, name := range []string{1: "singles", 2: "pairs"} {
		if size == 0 {
			continue
		}
		b.Run(name, func(b *testing.B) {
			var with, without int
			for b.Loop() {
				with, _ = contendForSeats(b, s, true, 400, size)
				without, _ = contendForSeats(b, s, false, 400, size)
			}
			b.ReportMetric(float64(with), "statements-with")
			b.ReportMetric(float64(without), "statements-without")
			b.ReportMetric(float64(without)/float64(with), "times-fewer")
		})
	}
}
