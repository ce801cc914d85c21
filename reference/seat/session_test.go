package seat

import (
	"testing"

	seatapi "flashjudge/api/seat"
	"flashjudge/internal/testenv"
	"flashjudge/reference"
)

func TestOrdersAreCommittedWhateverTheServerDefaults(t *testing.T) {
	t.Parallel()
	s := stores{mysql: testenv.MariaDB(t, testenv.UnusualMariaDBDefaults...)}
	_, err := s.connect(t).Exec("SET GLOBAL sql_select_limit = 1, GLOBAL unique_checks = 0") // these have no startup option
	must(t, err)
	opts := options(s.mysql.URL, "", long)
	nodes, stop := startCluster(t, opts, 1)
	ann, bob := login(nodes[0], 2), login(nodes[0], 3)
	ann.buy(t, nodes[0], 1, 2)
	bob.buy(t, nodes[0], 3)
	expect(t, bob.order(nodes[0], bob.mustHold(t, nodes[0], 4)), reference.ErrOverLimit)
	stop() // closing the connections rolls back whatever was not committed

	nodes, _ = startCluster(t, opts, 1)
	if orders := login(nodes[0], 1).list(t, nodes[0], seatapi.Admin); len(orders) != 2 {
		t.Fatalf("2 orders were acknowledged, and after a restart the list is %v", orders)
	}
	awaitStates(t, nodes, sold, sold, sold, held, free)
}
