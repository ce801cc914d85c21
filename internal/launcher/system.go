package launcher

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
)

const loopback = "127.0.0.1"

// ErrNotInstalled is wrapped by the error for a program that cannot be found.
var ErrNotInstalled = errors.New("is not installed")

// installHints say how to install the programs that the launcher and most apps need.
var installHints = map[string]string{
	"redis-server":       "`apt install redis-server` or `brew install redis`",
	"mariadbd":           "`apt install mariadb-server` or `brew install mariadb`",
	"mariadb-install-db": "`apt install mariadb-server` or `brew install mariadb`",
	"postgres":           "`apt install postgresql` or `brew install postgresql`",
	"initdb":             "`apt install postgresql` or `brew install postgresql`",
	"bash":               "`apt install bash`, or on Windows use WSL",
	"go":                 "`apt install golang` or `brew install go`",
	"java":               "`apt install default-jdk` or `brew install openjdk`",
	"javac":              "`apt install default-jdk` or `brew install openjdk`",
	"mvn":                "`apt install maven` or `brew install maven`",
	"python":             "`apt install python-is-python3`",
	"python3":            "`apt install python3` or `brew install python`",
	"pypy3":              "`apt install pypy3` or `brew install pypy3`",
}

// FindProgram looks for a program in PATH, and then in the sbin folders and Debian's folders for
// PostgreSQL, which an ordinary user's PATH leaves out.
func FindProgram(name string) (string, error) {
	postgres, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // fails only for a bad pattern
	for _, dir := range append([]string{"", "/usr/local/sbin", "/usr/sbin"}, postgres...) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", notInstalled(name)
}

func notInstalled(name string) error {
	if hint, ok := installHints[name]; ok {
		return fmt.Errorf("%s %w, or not in PATH: get it with %s", name, ErrNotInstalled, hint)
	}
	return fmt.Errorf("%s %w, or not in PATH", name, ErrNotInstalled)
}

// reservedPorts holds the ports handed out, which look free until their servers have started.
var reservedPorts sync.Map

// freeAddress returns a loopback address that nothing listens on. Its port is below the ephemeral
// range, so that no outgoing connection takes it while a node builds or restarts.
func freeAddress() (string, error) {
	const minPort, maxPort, tries = 12_000, 32_000, 200
	var lastErr error
	for range tries {
		address := net.JoinHostPort(loopback, strconv.Itoa(minPort+rand.N(maxPort-minPort)))
		if _, given := reservedPorts.LoadOrStore(address, true); given {
			continue
		}
		if lastErr = checkFree(address); lastErr == nil {
			return address, nil
		}
	}
	return "", errors.Join(errors.New("found no free port on "+loopback), lastErr)
}

// checkFree returns an error if a server could not listen on an address.
func checkFree(address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	return listener.Close()
}

// removeTemp removes a folder of ours, even if it has read-only folders, as Go's module cache does.
func removeTemp(dir string) error {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports any failure
		}
		return nil
	})
	return os.RemoveAll(dir)
}
