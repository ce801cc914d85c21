package launcher_test

import (
	"net"
	"testing"

	"github.com/redis/rueidis"

	"flashjudge/dataset"
	"flashjudge/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

// redisDo sends one command on a connection of its own and returns the integer reply.
func redisDo(t *testing.T, address string, command ...string) int64 {
	t.Helper()
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{address}, DisableCache: true})
	check(t, err)
	defer client.Close()
	n, err := client.Do(t.Context(), client.B().Arbitrary(command...).Build()).AsInt64()
	check(t, err)
	return n
}

func TestRedisComesBackEmptyOnTheSamePort(t *testing.T) {
	t.Parallel()
	redis := testenv.Redis(t)
	redisDo(t, redis.Addr, "INCR", "n")
	redis.Kill()
	if listens(redis.Addr) {
		t.Fatal("still listening after Kill")
	}
	check(t, redis.Restart(t.Context()))
	if n := redisDo(t, redis.Addr, "INCR", "n"); n != 1 {
		t.Errorf("the counter is %d after a restart, want 1", n)
	}
}

func TestMariaDBKeepsCommitsThroughAKill(t *testing.T) {
	t.Parallel()
	server := testenv.MariaDB(t)
	db, err := dataset.OpenMySQL(t.Context(), server.URL)
	check(t, err)
	defer db.Close()
	_, err = db.Exec("CREATE TABLE kept SELECT 7 AS n")
	check(t, err)

	check(t, server.Restart(t.Context()))
	var n int
	check(t, db.QueryRow("SELECT n FROM kept").Scan(&n))
	if n != 7 {
		t.Errorf("read %d, want 7", n)
	}
	if _, err := dataset.OpenMySQL(t.Context(), "mysql://root@"+server.Addr); err == nil {
		t.Error("root got in without the password")
	}
}
