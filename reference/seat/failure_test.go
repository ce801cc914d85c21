package seat

import (
	"database/sql"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/redis/rueidis"
	"github.com/rs/zerolog"

	"flashjudge/dataset"
	"flashjudge/internal/launcher"
	"flashjudge/internal/testenv"
	"flashjudge/reference"
)

// stores are a private MySQL and Redis.
type stores struct{ mysql, redis *launcher.Server }

func (s stores) options(hold time.Duration) reference.Options {
	return options(s.mysql.URL, s.redis.URL, hold)
}

func (s stores) command(t testing.TB, name string, args ...string) rueidis.RedisResult {
	t.Helper()
	redis, err := reference.DialRedis(t.Context(), s.redis.URL, reference.StoreTimeout)
	must(t, err)
	defer redis.Close()
	result := redis.Do(t.Context(), redis.B().Arbitrary(name).Args(args...).Build())
	must(t, result.Error())
	return result
}

func (s stores) connect(t testing.TB) *sql.DB {
	db, err := dataset.OpenMySQL(t.Context(), s.mysql.URL)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// awaitCache waits until the node uses Redis, or does not, as a hold's id shows.
func awaitCache(t *testing.T, s stores, opts reference.Options, n node, want bool) {
	t.Helper()
	var key []byte
	must(t, s.connect(t).QueryRow("SELECT signing_key FROM "+strings.TrimSuffix(opts.Prefix, ":")+"_seat_sale").Scan(&key))
	signer, u := reference.NewSigner(), login(n, 1)
	signer.SetKey(reference.Key(key))
	tries := 0
	eventually(t, "the node knew the state of Redis", func() bool {
		tries++ // an attempt with an unknown outcome may leave its seat claimed
		id := u.hold(n, 1001+tries%100).field("hold_id")
		h, ok := parseHold([]byte(id), signer, 1100)
		u.release(n, id)
		return ok && h.cached == want
	})
}

func TestFailures(t *testing.T) {
	t.Parallel()
	s := stores{testenv.MariaDB(t), testenv.Redis(t)}
	for name, test := range map[string]func(*testing.T, stores){
		"Redis flushed in mid-sale": func(t *testing.T, s stores) {
			sellUnderLoad(t, start(t, s.options(brief)), func() { s.command(t, "FLUSHALL") })
		},
		"Redis killed in mid-sale": func(t *testing.T, s stores) {
			sellUnderLoad(t, start(t, s.options(brief)), s.redis.Kill)
			must(t, s.redis.Restart(t.Context()))
		},
		"MySQL killed in mid-sale": func(t *testing.T, s stores) {
			sellUnderLoad(t, start(t, s.options(brief)), func() { must(t, s.mysql.Restart(t.Context())) })
		},
		"node dies between the stores": testNodeDies,
		"Redis returns with old data":  testOldData,
		"one node loses Redis":         testPartition,
		"an emptied cache fills again": testRefill,
		"restart and reset":            testRestartAndReset,
		"nodes start at once":          testStartAtOnce,
		"data that is not ours":        testOthersData,
	} {
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

// proxyTo puts a proxy in front of a server. It returns the URL through the proxy.
func proxyTo(t *testing.T, server *launcher.Server) (*toxiproxy.Proxy, string) {
	api := toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop())
	proxy := toxiproxy.NewProxy(api, "link", "127.0.0.1:0", server.Addr)
	must(t, proxy.Start())
	t.Cleanup(proxy.Stop)
	return proxy, strings.Replace(server.URL, server.Addr, proxy.Listen, 1)
}

// To the other nodes, one that loses both its connections has died. Losing MySQL first leaves its
// requests between the two stores.
func testNodeDies(t *testing.T, s stores) {
	opts := s.options(brief)
	nodes := start(t, opts)
	toMySQL, mysqlURL := proxyTo(t, s.mysql)
	toRedis, redisURL := proxyTo(t, s.redis)
	opts.MySQL, opts.Redis = mysqlURL, redisURL
	dying, _ := startCluster(t, opts, 1)
	sellUnderLoad(t, append(nodes[:2], dying...), func() {
		_, err := toMySQL.Toxics.AddToxicJson(strings.NewReader(`{"type":"timeout","stream":"upstream"}`))
		must(t, err)
		time.Sleep(20 * time.Millisecond)
		toRedis.Stop()
		toMySQL.Stop()
	})
}

func testOldData(t *testing.T, s stores) {
	opts := s.options(long)
	nodes := start(t, opts)
	ann, bob := login(nodes[0], 2), login(nodes[0], 3)
	id := ann.mustHold(t, nodes[0], 1, 2)
	s.command(t, "SAVE")
	expect(t, ann.release(nodes[0], id), 0)
	ann.buy(t, nodes[0], 3)
	must(t, s.redis.Restart(t.Context()))
	awaitCache(t, s, opts, nodes[1], true)
	bob.mustHold(t, nodes[1], 1, 2)
	expect(t, bob.hold(nodes[1], 3), reference.ErrSoldOut)
	awaitStates(t, nodes, held, held, sold, free)
}

func testPartition(t *testing.T, s stores) {
	opts := s.options(long)
	nodes := start(t, opts)
	proxy, url := proxyTo(t, s.redis)
	opts.Redis = url
	alone, _ := startCluster(t, opts, 1)
	ann, bob := login(nodes[0], 2), login(nodes[0], 3)
	claimed := ann.mustHold(t, nodes[0], 1)
	proxy.Stop()
	awaitCache(t, s, opts, alone[0], false)

	// The others would go on refusing the seat, so this release must not be acknowledged.
	if r := ann.release(alone[0], claimed); r.status != http.StatusServiceUnavailable {
		t.Fatalf("release: %v", r)
	}
	expect(t, bob.hold(alone[0], 1), reference.ErrSoldOut)
	unclaimed := ann.mustHold(t, alone[0], 2)
	expect(t, bob.hold(nodes[1], 2, 3), reference.ErrSoldOut)
	bob.mustHold(t, nodes[2], 3)
	expect(t, ann.release(alone[0], unclaimed), 0)
	bob.buy(t, nodes[0], 2)
	expect(t, ann.order(alone[0], claimed), 0)
	awaitStates(t, append(nodes, alone...), sold, sold, held, free)

	must(t, proxy.Start())
	awaitCache(t, s, opts, alone[0], true)
}

func testRefill(t *testing.T, s stores) {
	n := start(t, s.options(long))[0]
	ann, db := login(n, 2), s.connect(t)
	ann.buy(t, n, 1)
	s.command(t, "FLUSHALL")
	before := counter(t, db, "Com_update_multi") + counter(t, db, "Com_update")
	for range 50 {
		expect(t, ann.hold(n, 1), reference.ErrSoldOut)
	}
	if reached := counter(t, db, "Com_update_multi") + counter(t, db, "Com_update") - before; reached > 1 {
		t.Errorf("%d of 50 attempts reached MySQL", reached)
	}
}

func testRestartAndReset(t *testing.T, s stores) {
	opts := s.options(long)
	first, stop := startCluster(t, opts, 1)
	ann, bob := login(first[0], 2), login(first[0], 3)
	ann.buy(t, first[0], 1)
	id := bob.mustHold(t, first[0], 2)
	stop()

	nodes := start(t, opts)
	expect(t, bob.order(nodes[0], id), 0)
	awaitStates(t, nodes, sold, sold, free)

	opts.Reset = true
	fresh, _ := startCluster(t, opts, 1)
	awaitStates(t, append(nodes, fresh...), free, free, free)
	ann.buy(t, nodes[1], 1, 2)

	opts.Reset, opts.Data = false, dataset.Generate(dataset.Spec{Scenario: dataset.ScenarioSeat, Users: 5, Seats: 5})
	if _, err := Scenario.Open(t.Context(), opts); err == nil || !strings.Contains(err.Error(), "--reset") {
		t.Errorf("joining with other data: %v", err)
	}
	opts.Reset = true
	startCluster(t, opts, 1)
	eventually(t, "a node with the old data stopped selling", func() bool { return bob.hold(nodes[0], 900).unknown() })
}

func testStartAtOnce(t *testing.T, s stores) {
	opts := s.options(long)
	opts.Reset = true
	clusters, errs := make([]*reference.Cluster, 3), make([]error, 3)
	var starting sync.WaitGroup
	for i := range clusters {
		starting.Go(func() { clusters[i], errs[i] = Scenario.Start(t.Context(), opts, 1) })
	}
	starting.Wait()
	var nodes []node
	for i, cluster := range clusters {
		must(t, errs[i])
		t.Cleanup(cluster.Close)
		nodes = append(nodes, node(cluster.URLs[0]))
	}
	ann := login(nodes[0], 2)
	expect(t, ann.order(nodes[2], ann.mustHold(t, nodes[1], 1)), 0)
	awaitStates(t, nodes, sold, free)
}

func testOthersData(t *testing.T, s stores) {
	opts, db := s.options(long), s.connect(t)
	opts.Reset = true
	s.command(t, "SET", "theirs", "kept")
	startCluster(t, opts, 1)
	if value, _ := s.command(t, "GET", "theirs").ToString(); value != "kept" {
		t.Errorf("the other owner's key now holds %q", value)
	}

	opts.Prefix = "theirs:"
	_, err := db.Exec("CREATE TABLE theirs_seat_slot (id INT PRIMARY KEY) SELECT 7 AS id")
	must(t, err)
	if _, err := Scenario.Open(t.Context(), opts); err == nil || !strings.Contains(err.Error(), "--prefix") {
		t.Errorf("opening over the other owner's table: %v", err)
	}
	var id int
	if err := db.QueryRow("SELECT id FROM theirs_seat_slot").Scan(&id); err != nil || id != 7 {
		t.Errorf("the other owner's table now holds %d, %v", id, err)
	}
}
