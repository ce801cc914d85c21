package fleet

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"flashjudge/checker"
)

// ownCluster starts a server such as a user might have, which lets anyone in.
func ownCluster(t *testing.T) (url string, buckets func() int) {
	s := startNATS(t, "jetstream {}")
	return s.ClientURL(), func() int { return must(s.Jsz(nil)).Streams }
}

func TestWorkersAreRefused(t *testing.T) {
	t.Parallel()
	f := open(t, Options{Workers: 1, JoinWait: time.Millisecond})
	wantError(t, f.WaitForWorkers(t.Context()), "only 0 of the 1 workers joined")
	w := Worker{Keys: must(NewKeys(NewSecret())), Version: "v2", Name: "odd\x1b[2J", Cluster: Cluster{URL: f.URL}, Log: func(string) {}}
	wantError(t, w.Serve(t.Context()), "JUDGE_JOIN_TOKEN must be the coordinator's")
	w.Keys = keys()
	wantError(t, w.Serve(t.Context()), "has judge v2, and the coordinator has v1")
	wantError(t, f.WaitForWorkers(t.Context()), "worker odd?[2J has judge v2")
	if _, err := nats.Connect(f.URL); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("a client with no secret: %v", err)
	}
	_, err := NewKeys("short")
	wantError(t, err, "16 characters or more")
}

func TestNothingSecretCrossesTheNetwork(t *testing.T) {
	t.Parallel()
	f := open(t, Options{Workers: 1})
	network := newProxy(t, f.URL)
	joinWorker(t, network.url, nil)
	run := newRun(t, f, "food")
	_, result := rush(t, f, run, run.Plan(nil))
	wantClean(t, result, checker.Pass)
	if !network.saw("$O.") {
		t.Fatal("the object store's traffic was not seen")
	}
	for _, text := range []string{secret, run.RushUsers[0].Password, string(run.Key[:]), run.Settings.Targets[0], "judge history"} {
		if network.saw(text) {
			t.Errorf("%q crossed in the clear", text)
		}
	}
}

func TestUnsealedAndReplayedAssignmentsAreRejected(t *testing.T) {
	t.Parallel()
	url, _ := ownCluster(t)
	l := must(Cluster{URL: url}.dial(keys()))
	defer l.close()
	plaintext := must(json.Marshal(assignment{Session: "s", Job: 1}))
	for name, reply := range map[string][]byte{"unsealed": plaintext, "sealed for another heartbeat": keys().seal(plaintext, rand.Text())} {
		mock := must(l.control.Subscribe(l.subject(), func(m *nats.Msg) { _ = m.Respond(reply) }))
		if o, err := l.sendHeartbeat(t.Context(), heartbeat{}, generousTimeout); !errors.Is(err, errForged) {
			t.Errorf("%s: %+v, %v", name, o, err)
		}
		_ = mock.Unsubscribe()
	}
}

func TestTwoRunsCannotShareASecret(t *testing.T) {
	t.Parallel()
	url, _ := ownCluster(t)
	_, err := Open(t.Context(), open(t, Options{Cluster: Cluster{URL: url}}).Options)
	wantError(t, err, "another run")
}

func TestAWorkerThatCannotTakePartIsASetUpError(t *testing.T) {
	t.Parallel()
	f := openWithWorkers(t, 1)
	run := newRun(t, f, "food")
	run.Settings.Concurrency = 1 << 30
	wantError(t, f.PrepareRun(t.Context(), run, generousTimeout), "worker w: ")

	far := &Coordinator{selected: []*member{{name: "far", last: heartbeat{NetworkID: "elsewhere"}}}}
	wantError(t, far.setEnv(run.Env), "loopback, which worker far does not share")
	for target, want := range map[string]bool{"http://localhost": true, "http://A.LOCALHOST.:1": true, "http://[::1]:1": true,
		"http://0.0.0.0:1": true, "http://127.9.9.9": true, "http://notlocalhost": false, "https://192.0.2.1": false} {
		if onLoopback(target) != want {
			t.Errorf("%s on loopback: %v", target, !want)
		}
	}
}

func TestAClustersPasswordIsNotPrinted(t *testing.T) {
	displayURL, hasLogin, err := Cluster{URL: "nats://me:hidden@a:1, tls://hidden@b"}.parseURLs()
	if displayURL != "nats://a:1,tls://b" || !hasLogin || err != nil {
		t.Errorf("%q, %v, %v", displayURL, hasLogin, err)
	}
}

func TestALargeFileSurvivesADisconnection(t *testing.T) {
	t.Parallel()
	network := newProxy(t, open(t, Options{}).URL)
	l := must(Cluster{URL: network.url}.dial(keys(), keys().loginOption()))
	defer l.close()
	s, data := must(l.createStore(t.Context(), generousTimeout, 4*pieceSize, nil)), make([]byte, 2*pieceSize+1)
	_, _ = rand.Read(data)
	pieces := must(s.put(t.Context(), "file", func(w io.Writer) error {
		must(w.Write(data[:pieceSize+1]))
		network.interrupt()
		_, err := w.Write(data[pieceSize+1:])
		return err
	}))
	r := s.consume(t.Context(), "file", pieces)
	got := must(io.ReadAll(io.LimitReader(r, 1)))
	network.interrupt()
	got = append(got, must(io.ReadAll(r))...)
	if !bytes.Equal(got, data) {
		t.Errorf("%d bytes of %d came back, or changed", len(got), len(data))
	}
}
