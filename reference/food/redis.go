package food

import (
	"cmp"
	"context"
	"embed"
	"encoding/binary"
	"errors"
	"strconv"
	"sync/atomic"

	"github.com/redis/rueidis"

	"flashjudge/reference"
)

//go:embed *.lua
var luaFiles embed.FS

var (
	joinScript     = loadScript("join.lua")
	snapshotScript = loadScript("snapshot.lua")
	jobsScript     = loadScript("jobs.lua")
	restockScript  = loadScript("restock.lua")
)

// loadScript returns a script with the shared sale.lua before it.
func loadScript(name string) *rueidis.Lua {
	shared, sharedErr := luaFiles.ReadFile("sale.lua")
	script, err := luaFiles.ReadFile(name)
	if err := errors.Join(sharedErr, err); err != nil {
		panic(err) // the files are embedded
	}
	return rueidis.NewLuaScript(string(shared) + string(script))
}

// The indexes of the hashes in KEYS. sale.lua says what each holds.
const (
	saleKey = iota
	stockKey
	sharesKey
	cartsKey
	ordersKey
)

// refusals maps the letters that jobs.lua returns to errors. Success maps to nil.
var refusals = [256]error{
	'F': reference.ErrTooManyUnits, 'L': reference.ErrOverLimit, 'E': errEmptyCart, 'S': reference.ErrSoldOut,
}

// redisStore keeps a sale in Redis, for any number of nodes. All state is there, including the nodes' stock
// shares, so nothing is lost when a node dies.
type redisStore struct {
	env        *reference.Env
	catalog    *catalog
	client     rueidis.Client
	listClient rueidis.Client // for the list of all orders, which may wait longer
	keys       []string
	batcher    reference.Batcher
	member     atomic.Pointer[membership]
	snapshot   atomic.Pointer[snapshot]
	stops      []func()
}

func (s *redisStore) run(ctx context.Context, script *rueidis.Lua, args ...string) rueidis.RedisResult {
	ctx, cancel := context.WithTimeout(ctx, reference.StoreTimeout)
	defer cancel()
	return script.Exec(ctx, s.client, s.keys, args)
}

func (s *redisStore) foods() ([]byte, error) {
	v := s.snapshot.Load()
	return v.foods, v.err
}

func appendCart(job []byte, id cartID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(job, uint32(id.user)), id.serial)
}

func (s *redisStore) add(c *reference.Call, id cartID, food int32, count int) error {
	index := s.catalog.index[food]
	job := appendCart(append(make([]byte, 0, 32), 'A'), id)
	for _, field := range [...]int32{int32(index), food, s.catalog.foods[index].Price} {
		job = binary.BigEndian.AppendUint32(job, uint32(field))
	}
	return s.runJob(c, binary.BigEndian.AppendUint16(job, uint16(count)))
}

func (s *redisStore) order(c *reference.Call, id cartID) error {
	job := appendCart(append(make([]byte, 0, 48), 'O'), id)
	return s.runJob(c, s.catalog.signer.Append(job, reference.OrderID, id.user, 0))
}

func (s *redisStore) runJob(c *reference.Call, job []byte) error {
	answer, err := s.batcher.Do(c, job)
	return cmp.Or(err, refusals[answer])
}

// send implements reference.Batcher.Send.
func (s *redisStore) send(jobs []byte) (string, error) {
	if err := s.snapshot.Load().err; err != nil {
		return "", err
	}
	m := s.member.Load()
	reply, err := s.run(context.Background(), jobsScript, m.saleID, m.ordersSeen(), m.node, m.pooledBits(), string(jobs)).ToArray()
	if err != nil {
		return "", err
	}
	count, err := reply[1].AsInt64()
	if err != nil {
		return "", err
	}
	m.sawOrders(count)
	return reply[0].ToString()
}

// listTimeout allows for a list of millions of orders.
const listTimeout = 5 * reference.StoreTimeout

func (s *redisStore) appendOrders(c *reference.Call, user int32) error {
	if err := s.snapshot.Load().err; err != nil {
		return err
	}
	var read rueidis.Completed
	client, timeout := s.client, reference.StoreTimeout
	if user == reference.AllUsers {
		client, timeout = s.listClient, listTimeout
		read = client.B().Hvals().Key(s.keys[ordersKey]).Build()
	} else {
		read = client.B().Hmget().Key(s.keys[ordersKey]).Field(strconv.Itoa(int(user))).Build()
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	replies := client.DoMulti(ctx, read, client.B().Hmget().Key(s.keys[saleKey]).Field("id", "lost").Build())
	orders, err := replies[0].AsStrSlice()
	state, stateErr := replies[1].AsStrSlice()
	if err := errors.Join(err, stateErr); err != nil {
		return err
	}
	if state[0] != s.member.Load().saleID || state[1] != "" {
		return errLost
	}
	for i, order := range orders {
		if i > 0 {
			c.Write(",")
		}
		c.Write(order)
	}
	return nil
}

func (s *redisStore) close() {
	for _, stop := range s.stops {
		stop()
	}
	s.client.Close()
	s.listClient.Close()
}

func (s *redisStore) do(command rueidis.Completed) rueidis.RedisResult {
	ctx, cancel := reference.StoreContext()
	defer cancel()
	return s.client.Do(ctx, command)
}

func (s *redisStore) items(id cartID) ([]item, error) {
	const unitSize, foodAt = 12, 4
	units, err := s.do(s.client.B().Hget().Key(s.keys[cartsKey]).Field(string(appendCart(nil, id))).Build()).AsBytes()
	if rueidis.IsRedisNil(err) {
		return nil, nil
	}
	var k cart
	for ; len(units) >= unitSize; units = units[unitSize:] {
		_ = k.add(int32(binary.BigEndian.Uint32(units[foodAt:])), 1) // a stored cart is within the limit
	}
	return k.appendItems(nil), err
}

func (s *redisStore) restock(food, units int32) (int32, error) {
	left, err := s.run(context.Background(), restockScript, strconv.Itoa(int(food)), strconv.Itoa(int(units))).AsInt64()
	return int32(left), err
}

func (s *redisStore) record(user int32, items []item) error {
	order := string(s.catalog.appendOrder(nil, user, items))
	first, err := s.do(s.client.B().Hsetnx().Key(s.keys[ordersKey]).Field(strconv.Itoa(int(user))).Value(order).Build()).AsBool()
	if err == nil && !first {
		return reference.ErrOverLimit
	}
	return err
}
