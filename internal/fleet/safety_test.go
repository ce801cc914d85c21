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
	wantError(t, f.Gather(t.Context()), "only 0 of the 1 workers joined")
	w := Worker{Keys: must(NewKeys(NewSecret())), Version: "v2", Name: "odd\x1b[2J", Cluster: Cluster{URL: f.URL}, Say: func(string) {}}
	wantError(t, w.Serve(t.Context()), "JUDGE_JOIN_TOKEN must be the coordinator's")
	w.Keys = keys()
	wantError(t, w.Serve(t.Context()), "has judge v2, and the coordinator has v1")
	wantError(t, f.Gather(t.Context()), "worker odd?[2J has judge v2")
	if _, err := nats.Connect(f.URL); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("a client with no secret: %v", err)
	}
	_, err := NewKeys("short")
	wantError(t, err, "16 characters or more")
}

func TestNothingSecretCrossesTheNetwork(t *testing.T) {
	t.Parallel()
	f := open(t, Options{Workers: 1})
	wire := newCable(t, f.URL)
	hire(t, wire.url, nil)
	run := newRun(t, f, "food")
	_, result := rush(t, f, run, run.Plan(nil))
	wantClean(t, result, checker.Pass)
	if !wire.carried("$O.") {
		t.Fatal("the object store's traffic was not seen")
	}
	for _, text := range []string{secret, run.Crowd[0].Password, string(run.Key[:]), run.Settings.Targets[0], "judge history"} {
		if wire.carried(text) {
			t.Errorf("%q crossed in the clear", text)
		}
	}
}

func TestOnlyFreshSealedOrdersAreObeyed(t *testing.T) {
	t.Parallel()
	url, _ := ownCluster(t)
	l := must(Cluster{URL: url}.dial(keys()))
	defer l.close()
	plain := must(json.Marshal(orders{Session: "s", Job: 1}))
	for name, reply := range map[string][]byte{"unsealed": plain, "sealed for another beat": keys().seal(plain, rand.Text())} {
		mock := must(l.talk.Subscribe(l.subject(), func(m *nats.Msg) { _ = m.Respond(reply) }))
		if o, err := l.ask(t.Context(), beat{}, ample); !errors.Is(err, errForged) {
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
	f := team(t, 1)
	run := newRun(t, f, "food")
	run.Settings.Concurrency = 1 << 30
	wantError(t, f.Enlist(t.Context(), run, ample), "worker w: ")

	far := &Fleet{team: []*member{{name: "far", last: beat{Place: "elsewhere"}}}}
	wantError(t, far.setStage(run.Stage), "loopback, which worker far does not share")
	for target, want := range map[string]bool{"http://localhost": true, "http://A.LOCALHOST.:1": true, "http://[::1]:1": true,
		"http://0.0.0.0:1": true, "http://127.9.9.9": true, "http://notlocalhost": false, "https://192.0.2.1": false} {
		if onLoopback(target) != want {
			t.Errorf("%s on loopback: %v", target, !want)
		}
	}
}

func TestAClustersPasswordIsNotPrinted(t *testing.T) {
	public, ownLogin, err := Cluster{URL: "nats://me:hidden@a:1, tls://hidden@b"}.inspect()
	if public != "nats://a:1,tls://b" || !ownLogin || err != nil {
		t.Errorf("%q, %v, %v", public, ownLogin, err)
	}
}

func TestALargeFileSurvivesABreak(t *testing.T) {
	t.Parallel()
	wire := newCable(t, open(t, Options{}).URL)
	l := must(Cluster{URL: wire.url}.dial(keys(), keys().loginOption()))
	defer l.close()
	s, data := must(l.makeShelf(t.Context(), ample, 4*pieceSize, nil)), make([]byte, 2*pieceSize+1)
	_, _ = rand.Read(data)
	pieces := must(s.put(t.Context(), "file", func(w io.Writer) error {
		must(w.Write(data[:pieceSize+1]))
		wire.blip()
		_, err := w.Write(data[pieceSize+1:])
		return err
	}))
	r := s.take(t.Context(), "file", pieces)
	got := must(io.ReadAll(io.LimitReader(r, 1)))
	wire.blip()
	if got = append(got, must(io.ReadAll(r))...); !bytes.Equal(got, data) {
		t.Errorf("%d bytes of %d came back, or changed", len(got), len(data))
	}
}
