package fleet

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"flashjudge/checker"
	"flashjudge/history"
	"flashjudge/scenario/buyer"
)

func writeFile(t *testing.T, contents string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// startNATS starts a server on loopback from the text of a configuration file.
func startNATS(t *testing.T, config string) *server.Server {
	t.Helper()
	o := must(server.ProcessConfigFile(writeFile(t, config)))
	o.Host, o.Port, o.NoLog, o.NoSigs, o.StoreDir = "127.0.0.1", server.RANDOM_PORT, true, true, t.TempDir()
	s := must(server.NewServer(o))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(generousTimeout) {
		t.Fatal("NATS did not start")
	}
	return s
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for started := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(started) > generousTimeout {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// startCluster starts three JetStream servers, each with the given extra configuration.
func startCluster(t *testing.T, config string) (nodes []*server.Server) {
	// A clustered server must be given a route, so the first has one to a server without JetStream.
	const cluster = "cluster { name: c, listen: \"127.0.0.1:-1\", routes: [%s] }\n"
	seed := startNATS(t, fmt.Sprintf(cluster, "")+config)
	routes := fmt.Sprintf(`"nats://%s"`, seed.ClusterAddr())
	for i := range 3 {
		node := startNATS(t, fmt.Sprintf("server_name: n%d\njetstream {}\n"+cluster, i, routes)+config)
		nodes = append(nodes, node)
		routes = fmt.Sprintf(`"nats://%s"`, node.ClusterAddr())
	}
	eventually(t, "the cluster to form", func() bool {
		return slices.ContainsFunc(nodes, func(s *server.Server) bool { return len(s.JetStreamClusterPeers()) == len(nodes) })
	})
	seed.Shutdown()
	return nodes
}

// wantPass makes a run, and checks that every buyer's requests came back.
func wantPass(t *testing.T, f *Coordinator) {
	t.Helper()
	run := newRun(t, f, "food")
	h, result := rush(t, f, run, run.Plan(nil))
	wantClean(t, result, checker.Pass)
	wantEachOnce(t, h, run.RushUsers)
}

// join opens a fleet and starts its one worker.
func join(t *testing.T, coordinator, worker Cluster) *Coordinator {
	t.Helper()
	f := open(t, Options{Workers: 1, Cluster: coordinator})
	startWorker(t, worker, nil).waitForLog(t, "joined")
	return f
}

// wantLargeFile passes a file of several pieces through the store.
func wantLargeFile(t *testing.T, s *objectStore) {
	t.Helper()
	const size = 3 * pieceSize
	pieces := must(s.put(t.Context(), "file", func(w io.Writer) error {
		_, err := io.CopyN(w, rand.Reader, size)
		return err
	}))
	if n, err := io.Copy(io.Discard, s.consume(t.Context(), "file", pieces)); n != size || err != nil {
		t.Errorf("%d bytes of %d came back: %v", n, size, err)
	}
}

// The node that stops is the leader of the object store.
func TestARunSurvivesTheLossOfOneNATSNode(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t, "")
	f := open(t, Options{Workers: 1, Cluster: Cluster{URL: nodes[0].ClientURL()}})
	stopLeader := sync.OnceFunc(func() {
		for _, node := range nodes {
			if node.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, "OBJ_"+keys().name) {
				node.Shutdown()
				return
			}
		}
		t.Error("the object store has no leader")
	})
	joinWorker(t, f.URL, afterEach(func(*buyer.Buyer) { stopLeader() }))
	wantPass(t, f)
}

// limitedAccount configures the account that clients get, with the given JetStream limits.
func limitedAccount(limits string) string {
	return fmt.Sprintf("accounts { A { jetstream { %s }, users: [{user: u, password: p}] } }\nno_auth_user: u\n", limits)
}

func TestAClusterWithRoomForOneReplicaWorksAndWarns(t *testing.T) {
	t.Parallel()
	url := startCluster(t, limitedAccount("max_file: 1MB"))[0].ClientURL()
	lines := make(chan string, 100)
	f := open(t, Options{Workers: 1, Cluster: Cluster{URL: url}, Log: func(line string) { lines <- line }})
	joinWorker(t, url, nil)
	run := newRun(t, f, "food")
	run.Settings.Hold = 0
	_, result := rush(t, f, run, run.Plan(nil))
	wantClean(t, result, checker.Pass)
	(&testWorker{lines: lines}).waitForLog(t, "has one replica")
}

func TestLimitsThatARunFitsInWork(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{
		"max_payload 64KB":   "max_payload: 64KB",
		"max_payload 4KB":    "max_payload: 4KB",
		"max_bytes_required": limitedAccount("max_file: 8MB, max_bytes_required: true, max_streams: 1, max_consumers: 1"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := Cluster{URL: startNATS(t, "jetstream {}\n"+config).ClientURL()}
			f := join(t, cluster, cluster)
			wantPass(t, f)
			wantPass(t, f)
		})
	}
}

func TestTooLittleStorageIsRefusedBeforeTheSale(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{
		"account": "jetstream {}\n" + limitedAccount("max_file: 1MB"),
		"stream":  "jetstream {}\n" + limitedAccount("disk_max_stream_bytes: 1MB"),
		"server":  "jetstream { max_file: 1MB }",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := Cluster{URL: startNATS(t, config).ClientURL()}
			f := join(t, cluster, cluster)
			wantError(t, f.PrepareRun(t.Context(), newRun(t, f, "food"), generousTimeout), "with 1.0 MiB of file storage")
		})
	}
}

func TestStorageThatOtherStreamsUseIsNotCounted(t *testing.T) {
	t.Parallel()
	cluster := Cluster{URL: startNATS(t, "jetstream {}\n"+limitedAccount("max_file: 1500KB")).ClientURL()}
	f := join(t, cluster, cluster)
	other := must(f.client.jetStream.CreateObjectStore(t.Context(), jetstream.ObjectStoreConfig{Bucket: "other"}))
	must(other.PutBytes(t.Context(), "file", make([]byte, 1<<20)))
	wantError(t, f.PrepareRun(t.Context(), newRun(t, f, "food"), generousTimeout), "KiB of storage free")
}

func TestAHistoryFitsInTheEstimate(t *testing.T) {
	t.Parallel()
	for name := range testData {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := newRun(t, new(Coordinator), name)
			must(run.RunPreflight(t.Context()))
			must(run.SendLoad(t.Context(), run.Plan(nil)))
			var file strings.Builder
			if err := history.Write(&file, run.Recorder.Drain()); err != nil {
				t.Fatal(err)
			}
			if need := must(storageNeeded(run, 1)); int64(file.Len()) > need*2/3 {
				t.Errorf("the history takes %d bytes, which leaves little of the %d estimated", file.Len(), need)
			}
		})
	}
}

func TestWorkersBehindALeafNode(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]string{
		"without JetStream":        "max_payload: 64KB",
		"with a domain of its own": "jetstream { domain: edge }",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hub := startNATS(t, "jetstream { domain: hub }\nleafnodes { listen: \"127.0.0.1:-1\" }")
			port := must(hub.Varz(nil)).LeafNode.Port
			leaf := startNATS(t, fmt.Sprintf("leafnodes { remotes: [{url: \"nats://127.0.0.1:%d\"}] }\n%s", port, config))
			f := open(t, Options{Workers: 1, Cluster: Cluster{URL: hub.ClientURL()}})

			noDomain := joinWorker(t, leaf.ClientURL(), nil)
			wantError(t, f.PrepareRun(t.Context(), newRun(t, f, "food"), generousTimeout), "--nats-domain")
			noDomain.stop()
			f.waitUntil(t.Context(), func(present []*member) bool { return len(present) == 0 })

			startWorker(t, Cluster{URL: leaf.ClientURL(), Domain: "hub"}, nil).waitForLog(t, "joined")
			wantPass(t, f)
		})
	}
}

func TestAnUnknownDomainIsRefused(t *testing.T) {
	t.Parallel()
	url, _ := ownCluster(t)
	_, err := tryOpen(t, Options{Cluster: Cluster{URL: url, Domain: "nowhere"}})
	wantError(t, err, `not found in the domain "nowhere"`)
}

// Removing the stream's chunk subject for a moment gives the "no responders" of a leader election.
func TestAFileStoredDuringAnElectionIsIntact(t *testing.T) {
	t.Parallel()
	l := open(t, Options{}).client
	s := must(l.createStore(t.Context(), generousTimeout, 4*pieceSize, nil))
	config := must(l.jetStream.Stream(t.Context(), "OBJ_"+keys().name)).CachedInfo().Config
	noChunks := config
	noChunks.Subjects = []string{"$O." + keys().name + ".M.>"}
	must(l.jetStream.UpdateStream(t.Context(), noChunks))
	var restoring sync.WaitGroup
	defer restoring.Wait()
	restoring.Go(func() {
		time.Sleep(jetstream.DefaultPubRetryWait / 2)
		must(l.jetStream.UpdateStream(t.Context(), config))
	})
	wantLargeFile(t, s)
}
