package shop

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
)

// TestModes follows each mode's own API file.
func TestModes(t *testing.T) {
	names := counter()
	for _, mode := range Modes {
		if names(mode.Name) > 1 {
			t.Errorf("two modes are named %s", mode.Name)
		}
		t.Run(mode.Name, func(t *testing.T) {
			t.Parallel()
			lone := newSale(t, mode, 10)
			if p := lone.buy(lone.prepare(lone.newUser(), lone.maxCount())); p.outcome != "ok" {
				t.Fatalf("a lone purchase is %s", p.outcome)
			}
			if broken := lone.audit(); len(broken) > 0 {
				t.Errorf("a lone purchase breaks %v", broken)
			}

			s := newSale(t, mode, 40)
			s.play()
			broken := s.audit()
			if mode.Rule == "" && len(broken) > 0 || mode.Rule != "" && !slices.Contains(broken, mode.Rule) {
				t.Errorf("breaks %v, want %q", broken, mode.Rule)
			}
		})
	}
}

// sale is one item of a shop, and the purchases of it.
type sale struct {
	apiFile
	admin     session
	stock     int
	oldRows   int
	tokens    []string // the rows of users.csv
	users     int
	purchases []*purchase
}

type purchase struct {
	session
	user, count int
	mu          sync.Mutex
	outcome     string            // ok, or else unknown, if any attempt was
	orders      map[string]string // the seat of each order id
}

func newSale(t *testing.T, mode Mode, stock int) *sale {
	handler, files := mode.Start()
	text, _ := fs.ReadFile(files, FileName)
	s := &sale{stock: 10, admin: session{handler: handler, vars: map[string]string{"stock": strconv.Itoa(stock)}}}
	decoder := yaml.NewDecoder(strings.NewReader(string(text)))
	decoder.KnownFields(true)
	if err := decoder.Decode(&s.apiFile); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	if s.admin.run(slices.Concat(s.Admin, s.NewItem)...) != "ok" {
		t.Fatal("admin or new_item failed")
	}
	s.admin.vars["item.id"] = cmp.Or(s.admin.vars["id"], "sneakers")
	if s.NewItem != nil {
		s.stock = stock
	}
	users, _ := fs.ReadFile(files, s.Users["file"])
	s.tokens = strings.Fields(string(users))
	s.oldRows = len(s.rows())
	return s
}

func (s *sale) maxCount() int { return max(s.MaxCount, 1) }

func (s *sale) newUser() int {
	s.users++
	return 1000 + s.users // none of the shared server's old buyers
}

// prepare logs in and runs a purchase up to its last step.
func (s *sale) prepare(user, count int) *purchase {
	p := &purchase{session: s.admin.clone(), user: user, count: count, orders: map[string]string{}}
	p.headers = s.Headers
	maps.Copy(p.vars, map[string]string{
		"n": strconv.Itoa(user), "n:08": fmt.Sprintf("%08d", user), "count": strconv.Itoa(count), "key": rand.Text(),
	})
	for field, template := range s.Users {
		p.vars["user."+field] = p.fill(template)
	}
	if len(s.tokens) > 0 {
		p.vars["user.name"], p.vars["user.token"], _ = strings.Cut(s.tokens[user], ",")
	}
	if outcome := p.run(slices.Concat(s.Login, s.Buy[:len(s.Buy)-1])...); outcome != "ok" {
		p.outcome = "cart " + outcome
	}
	s.purchases = append(s.purchases, p)
	return p
}

// buy sends the last step of a purchase, and polls for its result.
func (s *sale) buy(p *purchase) *purchase {
	p.mu.Lock()
	refused := strings.HasPrefix(p.outcome, "cart")
	p.mu.Unlock()
	if refused {
		return p
	}
	attempt := p.clone()
	outcome := attempt.run(s.Buy[len(s.Buy)-1])
	for outcome == "pending" || outcome == "busy" {
		time.Sleep(queueDelay)
		outcome = attempt.run(*cmp.Or(s.Poll, &s.Buy[len(s.Buy)-1]))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if outcome == "ok" {
		p.orders[attempt.vars["order"]] = attempt.vars["seat"]
	}
	if outcome == "ok" || p.outcome != "ok" && p.outcome != "unknown" {
		p.outcome = outcome
	}
	return p
}

// burst prepares n purchases, then sends all their last steps at once.
func (s *sale) burst(n int, prepare func(i int) *purchase) {
	start := make(chan struct{})
	var wg sync.WaitGroup
	for i := range n {
		p := prepare(i)
		wg.Go(func() {
			<-start
			s.buy(p)
		})
	}
	close(start)
	wg.Wait()
}

func (s *sale) play() {
	if s.Replay == nil && (len(s.Buy) > 1 || s.Buy[0].Headers["Idempotency-Key"] != "") {
		p := s.prepare(s.newUser(), 1)
		s.burst(8, func(int) *purchase { return p })
		s.buy(p)
	}
	user := s.newUser()
	s.burst(8, func(int) *purchase { return s.prepare(user, 1) })
	if s.MaxCount > 1 {
		s.buy(s.prepare(s.newUser(), 0))
		s.buy(s.prepare(s.newUser(), -1))
	}
	s.burst(60, func(int) *purchase { return s.prepare(s.newUser(), s.maxCount()) })
	for range 4 {
		s.buy(s.prepare(s.newUser(), 1))
	}
}

func (s *sale) rows() (rows []row) {
	if s.Orders == nil {
		return nil
	}
	if s.Orders.As != "buyer" {
		return s.admin.list(s.Orders)[s.oldRows:]
	}
	asked := counter()
	for _, p := range s.purchases {
		if asked(p.vars["n"]) == 1 {
			rows = append(rows, p.list(s.Orders)...)
		}
	}
	return rows
}

// findings is a set of broken rules.
type findings map[string]bool

func (f findings) add(rule string, broken bool) {
	if broken {
		f[rule] = true
	}
}

// audit returns the rules that the purchases, the list and the stock break.
func (s *sale) audit() []string {
	time.Sleep(2 * lag)
	f := findings{}
	orders, sold := s.auditReplies(f)
	if s.Orders != nil {
		sold = s.auditList(f, orders)
	}
	f.add("oversold", sold > s.stock)
	f.add("undersold", sold < s.stock && strings.HasSuffix(s.purchases[len(s.purchases)-1].outcome, "sold_out"))
	if s.Stock != nil {
		f.add("wrong-stock", find(s.admin.send(s.Stock).Body.String(), s.Stock.Value) != strconv.Itoa(s.stock-sold))
	}
	return slices.Sorted(maps.Keys(f))
}

// auditReplies returns a purchase for each acknowledged order, and their units.
func (s *sale) auditReplies(f findings) (orders map[string]*purchase, sold int) {
	orders = map[string]*purchase{}
	held := map[int]int{}
	seats := counter()
	for i, p := range s.purchases {
		f.add("double-order", len(p.orders) > 1)
		for id, seat := range p.orders {
			if id == "" && s.Poll != nil {
				id = fmt.Sprint("no id, user ", p.user)
			}
			id = cmp.Or(id, fmt.Sprint("no id, purchase ", i))
			if other := orders[id]; other != nil {
				f.add("duplicate-id", other.user != p.user)
				continue
			}
			orders[id] = p
			sold += p.count
			held[p.user] += p.count
			f.add("over-limit", s.Limit > 0 && held[p.user] > s.Limit)
			f.add("odd-order", p.count < 1)
			f.add("seat-sold-twice", seat != "" && seats(seat) > 1)
		}
	}
	return orders, sold
}

// auditList ties each row to an order, and returns the listed units.
func (s *sale) auditList(f findings, orders map[string]*purchase) (sold int) {
	for _, r := range s.rows() {
		sold += r.count
		owns := func(p *purchase) bool { return r.user == p.fill(s.Orders.UserKey) }
		id := r.id
		for key, p := range orders {
			if strings.HasPrefix(key, "no id") && owns(p) {
				id = key
			}
		}
		if p := orders[id]; p != nil {
			f.add("wrong-order", !owns(p) || r.count != p.count)
			delete(orders, id)
			continue
		}
		unknown := slices.ContainsFunc(s.purchases, func(p *purchase) bool { return owns(p) && p.outcome == "unknown" })
		f.add("phantom-order", !unknown && (s.NewItem != nil || slices.ContainsFunc(s.purchases, owns)))
	}
	f.add("lost-order", len(orders) > 0)
	return sold
}
