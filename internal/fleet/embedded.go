package fleet

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// DefaultListen is a fixed address, so that workers find the next run. It avoids the usual NATS port, which
// a real cluster may be using.
const DefaultListen = "127.0.0.1:4722"

// embeddedServer is a NATS server in this process. It accepts only clients that have the secret.
type embeddedServer struct {
	*server.Server
	url      string
	storeDir string
}

func startEmbeddedServer(listen string, keys *Keys) (*embeddedServer, error) {
	const startTimeout = 30 * time.Second
	// Test the address first, because the NATS server only logs why it cannot listen.
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return nil, fmt.Errorf("%w; give --nats-listen a free HOST:PORT", err)
	}
	at := listener.Addr().(*net.TCPAddr) //nolint:forcetypeassert // listening on tcp
	_ = listener.Close()
	host, port, _ := net.SplitHostPort(listen)
	if at.IP.IsUnspecified() {
		host = Hostname()
	}
	if number, _ := net.LookupPort("tcp", port); number == 0 {
		at.Port = server.RANDOM_PORT // the port that the test got may be taken by now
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
	e.Start()
	if !e.ReadyForConnections(startTimeout) {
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
