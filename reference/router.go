package reference

import (
	"crypto/subtle"
	"net/http"
	"strconv"

	"github.com/go-faster/jx"

	"flashjudge/dataset"
	"flashjudge/internal/wire"
)

// router is the innermost handler. It logs users in, checks every other call's token, and passes the
// call to the shop.
type router struct {
	env    *Env
	shop   *Shop
	users  map[string]*dataset.User
	routes [wire.StepCount]func(*Call) error
}

func newRouter(env *Env, shop *Shop) *router {
	d := &router{env: env, shop: shop, users: make(map[string]*dataset.User, len(env.Data.Users))}
	for i := range env.Data.Users {
		d.users[env.Data.Users[i].Name] = &env.Data.Users[i]
	}
	d.routes[wire.Orders], d.routes[wire.Admin] = d.ownOrders, d.allOrders
	for step, route := range shop.Routes {
		d.routes[step] = route
	}
	return d
}

// steps returns the endpoints that this sale has.
func (d *router) steps() []wire.Step {
	var steps []wire.Step
	for step := range wire.StepCount {
		if step == wire.Login || d.routes[step] != nil {
			steps = append(steps, step)
		}
	}
	return steps
}

func (d *router) handle(c *Call) {
	if c.Step == wire.Login {
		d.login(c)
		return
	}
	if c.User = d.env.UserOf(c.Token); c.User == 0 {
		c.Refuse(wire.InvalidToken)
	} else if err := d.routes[c.Step](c); err != nil {
		c.Fail(http.StatusServiceUnavailable)
	}
}

// UserOf returns whose token this is, or 0 if it is not valid.
func (e *Env) UserOf(token []byte) int32 {
	user, serial, ok := e.Signer.Parse(token, TokenID)
	if !ok || serial != 0 {
		return 0
	}
	return user
}

// AppendToken appends the user's token.
func (e *Env) AppendToken(dst []byte, user int32) []byte {
	return e.Signer.Append(dst, TokenID, user, 0)
}

func (d *router) login(c *Call) {
	var name, password []byte
	if !c.Decode(func(d *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "username":
			name, err = d.StrBytes()
		case "password":
			password, err = d.StrBytes()
		default:
			err = d.Skip()
		}
		return err
	}) {
		return
	}
	user := d.users[string(name)]
	if user == nil || subtle.ConstantTimeCompare(password, []byte(user.Password)) != 1 {
		c.Refuse(wire.AuthFail)
		return
	}
	c.User = user.ID
	c.Write(`{"user_id":`)
	c.Reply = strconv.AppendInt(c.Reply, int64(user.ID), 10)
	c.Write(`,"username":`)
	c.Reply = AppendString(c.Reply, user.Name)
	c.Write(`,"access_token":"`)
	c.Reply = d.env.AppendToken(c.Reply, user.ID)
	c.Write(`"}`)
}

func (d *router) ownOrders(c *Call) error { return d.list(c, c.User) }

func (d *router) allOrders(c *Call) error {
	if c.User != dataset.AdminID {
		c.Refuse(wire.InvalidToken)
		return nil
	}
	return d.list(c, AllUsers)
}

func (d *router) list(c *Call, user int32) error {
	c.Write("[")
	err := d.shop.AppendOrders(c, user)
	c.Write("]")
	return err
}

// AppendString appends s as a JSON string.
func AppendString(dst []byte, s string) []byte {
	w := jx.Writer{Buf: dst}
	w.Str(s)
	return w.Buf
}
