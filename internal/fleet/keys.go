package fleet

import (
	"crypto/cipher"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nkeys"
	"golang.org/x/crypto/chacha20poly1305"
)

const (
	// SecretVariable is where the coordinator and the workers find their secret.
	SecretVariable  = "JUDGE_JOIN_TOKEN"
	minSecretLength = 16
	// pbkdf2Iterations slows down offline guessing of a weak secret from recorded traffic.
	pbkdf2Iterations = 20_000
	nonceSize        = chacha20poly1305.NonceSizeX
)

var errForged = errors.New("the message was not sealed with this secret")

// Keys are derived from the secret, which is itself never sent.
type Keys struct {
	// name is the fleet's subject and bucket, so that fleets can share a cluster.
	name string
	// login signs the embedded server's challenge; user is its public key.
	login nkeys.KeyPair
	user  string
	aead  cipher.AEAD
}

// NewSecret returns a random secret.
func NewSecret() string { return rand.Text() }

// NewKeys derives a fleet's keys.
func NewKeys(secret string) (*Keys, error) {
	if len(secret) < minSecretLength {
		return nil, fmt.Errorf("%s must have %d characters or more: `openssl rand -hex 16` makes a good one", SecretVariable, minSecretLength)
	}
	raw, err := pbkdf2.Key(sha256.New, secret, []byte("judge fleet keys"), pbkdf2Iterations, 3*sha256.Size)
	if err != nil {
		return nil, err
	}
	parts := slices.Collect(slices.Chunk(raw, sha256.Size))
	k := &Keys{name: "judge-" + hex.EncodeToString(parts[0][:8])}
	if k.aead, err = chacha20poly1305.NewX(parts[1]); err != nil {
		return nil, err
	}
	if k.login, err = nkeys.FromRawSeed(nkeys.PrefixByteUser, parts[2]); err != nil {
		return nil, err
	}
	k.user, err = k.login.PublicKey()
	return k, err
}

// seal encrypts a message. The purpose is authenticated too, so one message cannot be substituted for
// another.
func (k *Keys) seal(plaintext []byte, purpose string) []byte {
	nonce := make([]byte, nonceSize, nonceSize+len(plaintext)+k.aead.Overhead())
	_, _ = rand.Read(nonce) // it never fails
	return k.aead.Seal(nonce, nonce, plaintext, []byte(purpose))
}

// open decrypts in place.
func (k *Keys) open(sealed []byte, purpose string) ([]byte, error) {
	if len(sealed) < nonceSize {
		return nil, errForged
	}
	plaintext, err := k.aead.Open(sealed[nonceSize:nonceSize], sealed[:nonceSize], sealed[nonceSize:], []byte(purpose))
	if err != nil {
		return nil, errForged
	}
	return plaintext, nil
}
