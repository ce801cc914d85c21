package fleet

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// DefaultListen is the same from run to run, so that workers find the next. It is not the usual port
// of NATS, which a cluster may have.
const DefaultListen = "127.0.0.1:4722"

// embeddedServer is a NATS server in this process, which lets in only those who have the secret.
type embeddedServer struct {
	*server.Server
	url      string
	storeDir string
}

func startEmbeddedServer(listen string, keys *Keys) (*embeddedServer, error) {
	const startTime = 30 * time.Second
	// The server would only log why it cannot listen.
	trial, err := net.Listen("tcp", listen)
	if err != nil {
		return nil, fmt.Errorf("%w; give --nats-listen a free HOST:PORT", err)
	}
	at := trial.Addr().(*net.TCPAddr) //nolint:forcetypeassert // listening on tcp
	_ = trial.Close()
	host, port, _ := net.SplitHostPort(listen)
	if at.IP.IsUnspecified() {
		host = Hostname()
	}
	if number, _ := net.LookupPort("tcp", port); number == 0 {
		at.Port = server.RANDOM_PORT // the one that we were given may be taken by now
	}
	e := new(embeddedServer)
	if e.storeDir, err = os.MkdirTemp("", "judge-nats-"); err != nil {
		return nil, err
	}
	e.Server, err = server.NewServer(&server.Options{Host: at.IP.String(), Port: at.Port, NoLog: true, NoSigs: true,
		JetStream: true, StoreDir: e.storeDir, Nkeys: []*server.NkeyUser{{Nkey: keys.user}}})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(e.storeDir))
	}
	if e.Start(); !e.ReadyForConnections(startTime) {
		return nil, errors.Join(fmt.Errorf("NATS did not start on %s", listen), e.stop())
	}
	_, port, _ = net.SplitHostPort(e.Addr().String())
	e.url = "nats://" + net.JoinHostPort(host, port)
	return e, nil
}

func (e *embeddedServer) stop() error {
	e.Shutdown()
	e.WaitForShutdown()
	return os.RemoveAll(e.storeDir)
}
