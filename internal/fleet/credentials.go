package fleet

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

var jwtPattern = regexp.MustCompile(`^eyJ[\w-]+\.[\w-]+\.[\w-]+$`)

// credentialsOption logs in with a .creds file or a user's NKey seed file. It checks the file's
// kind itself, because nats.UserCredentials sends whatever a file holds to the server as the JWT.
func credentialsOption(path string) (nats.Option, error) {
	jwt, key, err := readCredentials(path)
	if err != nil {
		return nil, err
	}
	if jwt == "" {
		displayURL, err := key.PublicKey()
		return nats.Nkey(displayURL, key.Sign), err
	}
	// A JWT expires, so each connection reads the file again and picks up a renewed one.
	readJWT := func() (string, error) {
		jwt, _, err := readCredentials(path)
		return jwt, err
	}
	sign := func(nonce []byte) ([]byte, error) {
		_, key, err := readCredentials(path)
		if err != nil {
			return nil, err
		}
		return key.Sign(nonce)
	}
	return nats.UserJWT(readJWT, sign), nil
}

// readCredentials returns an empty JWT for a seed file. Its errors never quote the file.
func readCredentials(path string) (jwt string, key nkeys.KeyPair, err error) {
	if _, err := nkeys.FromSeed([]byte(path)); err == nil || strings.Contains(path, "\n") {
		return "", nil, errors.New("--nats-creds takes the name of a file, not its contents")
	}
	contents, err := os.ReadFile(path)
	if err != nil {
		return "", nil, fmt.Errorf("--nats-creds: %w", err)
	}
	refuse := func(cause string) error {
		return fmt.Errorf("--nats-creds: %s %s; give a .creds file or a user's NKey seed file", path, cause)
	}
	key, err = nkeys.ParseDecoratedUserNKey(contents)
	if errors.Is(err, nkeys.ErrInvalidUserSeed) {
		return "", nil, refuse("has the seed of an account or an operator")
	}
	if err != nil {
		return "", nil, refuse("has no valid NKey seed")
	}
	seed, err := key.Seed()
	if err != nil {
		return "", nil, err
	}
	// This returns the file's first block, or the whole file if it has no blocks.
	first, err := nkeys.ParseDecoratedJWT(contents)
	switch {
	case err == nil && jwtPattern.MatchString(first):
		return first, key, nil
	case strings.Contains(first, string(seed)):
		return "", key, nil
	}
	return "", nil, refuse("has a malformed JWT")
}
