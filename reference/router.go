package reference

import (
	"crypto/subtle"
	"errors"
	"net/http"

	"github.com/go-faster/jx"

	"flashjudge/dataset"
	"flashjudge/history"
)

// router is the innermost handler. It logs users in, checks the token of every other call, and passes
// the call to the shop.
type router struct {
	env    *Env
	shop   *Shop
	users  map[string]*dataset.User
	routes [history.MaxSteps]func(*Call) error // shop.Routes, without the map lookup
}

func newRouter(env *Env, shop *Shop) *router {
	r := &router{env: env, shop: shop, users: make(map[string]*dataset.User, len(env.Data.Users))}
	for i := range env.Data.Users {
		r.users[env.Data.Users[i].Name] = &env.Data.Users[i]
	}
	for step, route := range shop.Routes {
		r.routes[step] = route
	}
	return r
}

func (r *router) handle(c *Call) {
	err := r.dispatch(c)
	if refusal, ok := errors.AsType[Refusal](err); ok {
		c.Refuse(refusal)
	} else if err != nil {
		c.Fail(http.StatusServiceUnavailable)
	}
}

func (r *router) dispatch(c *Call) error {
	if c.Kind == history.Login {
		return r.login(c)
	}
	c.User = r.env.UserOf(c.Token)
	switch {
	case c.User == 0, c.Kind == history.ListAll && c.User != dataset.AdminID:
		return ErrInvalidToken
	case c.Kind == history.ListAll:
		return r.listOrders(c, AllUsers)
	case c.Kind == history.ListOwn:
		return r.listOrders(c, c.User)
	}
	return r.routes[c.Step](c)
}

// UserOf returns the token's user, or 0 if the token is not valid.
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

func (r *router) login(c *Call) error {
	var name, password []byte
	err := c.Decode(func(d *jx.Decoder, key []byte) (err error) {
		switch string(key) {
		case "username":
			name, err = d.StrBytes()
		case "password":
			password, err = d.StrBytes()
		default:
			err = d.Skip()
		}
		return err
	})
	if err != nil {
		return err
	}
	user := r.users[string(name)]
	if user == nil || subtle.ConstantTimeCompare(password, []byte(user.Password)) != 1 {
		return ErrWrongPassword
	}
	c.User = user.ID
	c.Reply = AppendInt(c.Reply, `{"user_id":`, user.ID)
	c.Reply = AppendString(c.Reply, `,"username":`, user.Name)
	c.Write(`,"access_token":"`)
	c.Reply = r.env.AppendToken(c.Reply, user.ID)
	c.Write(`"}`)
	return nil
}

func (r *router) listOrders(c *Call, user int32) error {
	c.Write("[")
	err := r.shop.AppendOrders(c, user)
	c.Write("]")
	return err
}
