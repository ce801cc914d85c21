package scenario

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-faster/jx"

	"flashjudge/history"
	"flashjudge/internal/wire"
)

var loginKeys = []string{"access_token", "user_id", "username"}

// Login logs the buyer in, and reports whether it then has a token.
func (b *Buyer) Login() bool {
	op := b.login(b.User.Name, b.User.Password, 0, nil)
	return op.OK()
}

// Persist logs in, trying again while the outcome is unknown, and reports whether it worked.
func (b *Buyer) Persist() bool {
	const patience, timeoutCost = 8, 4
	for spent := 0; spent < patience; spent++ {
		op := b.login(b.User.Name, b.User.Password, 0, nil)
		if op.Answered() {
			return op.OK()
		}
		if op.Failure == history.Timeout {
			spent += timeoutCost - 1
		}
	}
	return false
}

// login records how far the token differs from a neighbour's, if one is given.
func (b *Buyer) login(name, password string, probe history.Probe, neighbour []byte) history.Op {
	e := b.JSON()
	e.ObjStart()
	e.FieldStart("username")
	e.Str(name)
	e.FieldStart("password")
	e.Str(password)
	e.ObjEnd()
	return b.Do(Call{Step: wire.Login, Body: e.Bytes(), Probe: probe}, func(op *history.Op, body []byte) error {
		return b.ReadObject(body, loginKeys, func(d *jx.Decoder, key int) error {
			switch {
			case key == 0:
				return b.readToken(d, op, neighbour)
			case op.Probe != 0:
				return d.Skip() // whoever it let in, it should not have
			case key == 1:
				if id, err := Int32(d); err != nil || id != b.User.ID {
					return fmt.Errorf("expected the integer %d", b.User.ID)
				}
			default:
				if got, err := Text(d); err != nil || string(got) != name {
					return fmt.Errorf("expected %q", name)
				}
			}
			return nil
		})
	})
}

func (b *Buyer) readToken(d *jx.Decoder, op *history.Op, neighbour []byte) error {
	token, err := Text(d)
	if err != nil {
		return err
	}
	alphabet := 0
	for _, c := range token {
		if c < ' ' || c == 0x7f {
			return errors.New("it has a control character, so it cannot be sent as a header")
		}
		alphabet = max(alphabet, int(alphabets[c]))
	}
	op.ID = b.stage.hash(token)
	if op.Probe != history.OddBody && op.Probe != history.BadBody {
		op.Args = history.LoginArgs(len(token), alphabet, distance(token, neighbour))
	}
	if op.Probe == 0 {
		b.token = append(b.token[:0], token...)
	}
	return nil
}

// alphabets gives, for each character, the size of the smallest usual alphabet that has it.
var alphabets = func() (sizes [256]uint8) {
	for c := range sizes {
		switch lower := c | 0x20; {
		case c >= '0' && c <= '9' || c == '-':
			sizes[c] = 10
		case lower >= 'a' && lower <= 'f':
			sizes[c] = 16
		default:
			sizes[c] = 64
		}
	}
	return sizes
}()

// distance counts the places in which two tokens differ. It is zero if there is no other.
func distance(token, other []byte) int {
	if len(other) == 0 || bytes.Equal(token, other) {
		return 0
	}
	n := max(len(token), len(other))
	for i := range min(len(token), len(other)) {
		if token[i] == other[i] {
			n--
		}
	}
	return n
}
