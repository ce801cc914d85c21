package apifile

import (
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"flashjudge/api"
	"flashjudge/engine"
	"flashjudge/history"
)

var sections = []string{
	"items", "new_item", "users", "limit", "max_count", "headers", "login", "buy", "replay", "poll",
	"pay", "cancel", "pay_within", "admin", "orders", "stock",
}

// compiler turns nodes into a File. It keeps the first mistake and carries on, so its methods return
// usable values whatever they are given.
type compiler struct {
	*File
	err       *Error
	lookupEnv func(string) (string, bool)
	// bundle replaces the sections that a worker is not sent.
	bundle *bundle

	nodes, size int // of the expanded YAML so far
	sources     int
	root        *node
	// visible are the variables that the value being compiled may use. It adds those that it does to used.
	visible variables
	used    map[variable]bool
	// forWorker is set while the value being compiled is one that workers are sent.
	forWorker bool
	headers   []header // of every buyer's step
	stepNames map[string]bool
}

func newCompiler(path string, lookupEnv func(string) (string, bool)) *compiler {
	return &compiler{
		File: &File{
			Name: path, dir: filepath.Dir(path), lines: map[string]int{}, workerEnv: map[string]string{},
			itemNames: names{idField: "id", stockField: "stock"},
		},
		lookupEnv: lookupEnv, used: map[variable]bool{}, stepNames: map[string]bool{},
	}
}

func (c *compiler) fail(at *node, format string, args ...any) { c.failAt(at.Line, format, args...) }

func (c *compiler) failAt(line int, format string, args ...any) {
	if c.err == nil {
		c.err = &Error{File: c.Name, Line: line, Message: printable(fmt.Sprintf(format, args...))}
	}
}

func (c *compiler) compile(root *node) (*File, error) {
	c.readSections(root)
	if c.err != nil {
		return nil, c.err
	}
	c.visible = variables{"run": {scope: runScope}}
	everywhere, item := c.compileSetup()
	c.forWorker = true
	buyer := c.compileBuyers(everywhere, item)
	c.forWorker = false

	if n := c.root.get("stock"); n != nil {
		c.visible = everywhere.with(item)
		c.stock = c.compileStock(c.onlyStep(n, "stock"))
	}
	if n := c.root.get("orders"); n != nil {
		c.compileOrders(c.onlyStep(n, "orders"), everywhere.with(item), buyer)
	}
	if c.err != nil {
		return nil, c.err
	}
	c.order = slices.Index(c.captureNames, "order")
	c.seat = slices.Index(c.captureNames, "seat")
	c.token = slices.Index(c.captureNames, "token")
	for _, name := range c.userNames {
		c.isSecretUserField = append(c.isSecretUserField, !plainField.MatchString(name))
	}
	c.api = c.describe()
	c.addJudgesSteps()
	slices.Sort(c.secrets)
	c.secrets = slices.Compact(c.secrets)
	c.workerRoot = forWorkers(c.root)
	return c.File, nil
}

// readSections checks the top-level keys. It drops empty sections, and those that only hold anchors.
func (c *compiler) readSections(root *node) {
	c.root = &node{Kind: root.Kind, Line: root.Line}
	for i, key := range root.Keys {
		value := root.Values[i]
		isEmpty := value.Kind == nullNode || value.Kind == listNode && len(value.Values) == 0
		if strings.HasPrefix(key.Text, "x-") || isEmpty && slices.Contains(sections, key.Text) {
			continue
		}
		c.root.put(key, value)
		c.lines[key.Text] = key.Line
	}
	c.checkKeys(c.root, "the file", sections...)
	c.HasNewItem = c.root.get("new_item") != nil
	c.HasStock = c.root.get("stock") != nil
	switch {
	case c.root.get("buy") == nil:
		c.fail(root, "the file has no buy section; add one with the steps of a purchase")
	case c.root.get("items") == nil && !c.HasNewItem && c.bundle == nil:
		c.fail(root, "the file has nothing to buy; add `items: [{id: 1, stock: 100}]`, or a new_item section")
	}
}

// compileSetup compiles admin, items and new_item. It returns the variables that every step may use,
// and those of an item.
func (c *compiler) compileSetup() (everywhere, item variables) {
	if b := c.bundle; b != nil {
		c.adminNames, c.itemNames = b.AdminNames, b.ItemNames
		return c.visible.with(c.adminNames.variables("", adminScope)), c.itemNames.variables("item.", itemScope)
	}
	c.admin = c.compileSteps("admin", adminScope)
	everywhere = maps.Clone(c.visible)
	if n := c.root.get("items"); n != nil {
		item = c.compileItems(n)
	}
	if !c.HasNewItem {
		return everywhere, item
	}
	stock := variable{scope: itemScope, index: stockField}
	c.visible = everywhere.with(variables{"n": own(numberVar), "stock": stock, "item.stock": stock})
	clear(c.used)
	c.newItem = c.compileSteps("new_item", itemScope)
	c.NewItemSetsStock = c.used[stock] || slices.ContainsFunc(c.newItem, func(s *step) bool { return s.command != nil })
	c.NewItemCapturesStock = slices.ContainsFunc(capturedIn(c.root.get("new_item")), func(name *node) bool { return name.Text == "stock" })
	if _, ok := c.visible["item.id"]; !ok {
		c.failAt(c.lines["new_item"], "new_item must capture the item's id; add `capture: {id: $.id}` to the step that creates it")
	}
	if item == nil {
		item = c.itemNames.variables("item.", itemScope)
	}
	maps.DeleteFunc(item, func(name string, _ variable) bool {
		_, isCaptured := c.visible[name]
		return !isCaptured
	})
	return everywhere, item
}

// compileBuyers compiles the sections that buyers run, and returns the variables of a finished purchase.
func (c *compiler) compileBuyers(everywhere, item variables) variables {
	c.MaxCount = c.number(c.root, "max_count", 1, maxUnits, 1)
	c.Limit = c.number(c.root, "limit", 1, maxUnits, 0)
	c.PayWithin = c.duration(c.root, "pay_within", 0)
	c.visible = everywhere.with(variables{"n": own(numberVar)})
	c.compileUsers(c.root.get("users"))
	user := c.visible
	purchase := item.with(variables{"count": own(countVar), "key": own(keyVar)})

	// The headers of every step may use what any step captures.
	clear(c.used)
	c.visible = purchase.with(user)
	for _, section := range []string{"login", "buy", "poll", "pay", "cancel"} {
		for _, name := range capturedIn(c.root.get(section)) {
			c.visible[name.Text] = variable{scope: purchaseScope, index: c.addName(&c.captureNames, name)}
		}
	}
	c.headers = c.compileHeaders(c.root.get("headers"))

	c.visible = maps.Clone(user)
	c.Login = c.addSteps(c.compileSteps("login", loginScope), history.Login, history.Login)
	c.visible = purchase.with(c.visible)
	c.Buy = c.addSteps(c.compileSteps("buy", purchaseScope), history.Reserve, history.Order)
	c.UsesCount = c.used[own(countVar)]
	isConstant := func(f field) bool { return !f.fromSheet && f.template.isConstant() }
	if c.Users > 1 && c.Limit > 0 && len(c.userFields) > 0 && !c.used[own(numberVar)] && !slices.ContainsFunc(c.userFields, func(f field) bool { return !isConstant(f) }) {
		c.failAt(c.lines["users"], `all users are the same, so they would share one limit; put {{n}} in a field, as in name: "buyer{{n}}"`)
	}
	if c.Limit > 0 && !slices.ContainsFunc(c.partsOf(slices.Concat(c.Login, c.Buy)), func(p part) bool { return isOfUser(p.variable) }) {
		// Each purchase is a new guest, so the limit is that of one purchase.
		c.MaxCount = min(c.MaxCount, c.Limit)
		c.Limit = 0
	}
	c.Replay = c.boolean(c.root, "replay", len(c.Buy) > 1 || c.used[own(keyVar)])
	if n := c.root.get("poll"); n != nil {
		n = c.onlyStep(n, "poll")
		c.Poll = c.addSteps(c.compileSteps("poll", purchaseScope, "every", "within"), history.Poll, history.Poll)
		c.PollEvery = c.duration(n, "every", 100*time.Millisecond)
		c.PollWithin = c.duration(n, "within", 10*time.Second)
	}
	c.Pay = c.addSteps(c.compileSteps("pay", purchaseScope), history.Pay, history.Pay)
	c.Cancel = c.addSteps(c.compileSteps("cancel", purchaseScope), history.Cancel, history.Cancel)
	c.usesKey = c.used[own(keyVar)]
	return c.visible
}

// capturedIn returns the names that a section's steps capture.
func capturedIn(section *node) (keys []*node) {
	for _, s := range section.list() {
		if captures := s.get("capture"); captures != nil {
			keys = append(keys, captures.Keys...)
		}
	}
	return keys
}

// onlyStep returns the step of a section that has just one, which may be written as a list.
func (c *compiler) onlyStep(n *node, section string) *node {
	steps := n.list()
	if len(steps) > 1 {
		c.fail(steps[1], "%s has one step; put any steps before it in login, buy or admin", section)
	}
	return steps[0]
}

// compileSteps compiles a section whose captures go to a scope, and makes those visible.
func (c *compiler) compileSteps(section string, captures scope, extraKeys ...string) (steps []*step) {
	nodes := c.root.get(section).list()
	for i, n := range nodes {
		if i == history.MaxSteps {
			c.fail(n, "%s has more than the limit of %d steps", section, history.MaxSteps)
			break
		}
		name := section
		if len(nodes) > 1 {
			name += "-" + strconv.Itoa(i+1)
		}
		steps = append(steps, c.compileStep(n, stepRules{
			section: section, name: name, captures: captures, extraKeys: extraKeys,
			isBuyers: captures == loginScope || captures == purchaseScope,
			needsOK:  captures == purchaseScope && i == len(nodes)-1,
		}))
	}
	return steps
}

// addSteps numbers the steps of a buyer's section, and gives them their kind and a unique name.
func (c *compiler) addSteps(steps []*step, kind, lastKind history.Kind) (numbers []history.Step) {
	for i, s := range steps {
		if len(c.steps) == maxBuyerSteps {
			c.failAt(s.line, "buyers have more than the limit of %d steps in all", maxBuyerSteps)
			break
		}
		s.kind = kind
		if i == len(steps)-1 {
			s.kind = lastKind
		}
		s.name = c.uniqueName(s.name)
		numbers = append(numbers, history.Step(len(c.steps)))
		c.steps = append(c.steps, s)
	}
	return numbers
}

func (c *compiler) uniqueName(base string) string {
	name := base
	for n := 2; c.stepNames[name]; n++ {
		name = base + "-" + strconv.Itoa(n)
	}
	c.stepNames[name] = true
	return name
}

func (c *compiler) compileStock(n *node) *step {
	s := c.compileStep(n, stepRules{section: "stock", name: "stock", readOnly: true, extraKeys: []string{"value"}})
	if value := n.get("value"); value != nil {
		s.value = c.compileSource(value)
	} else if s.method != "" {
		c.fail(n, "stock needs `value`, the source of the number in the reply, such as `value: $.stock`")
	}
	return s
}

func (c *compiler) describe() *history.API {
	description := &history.API{
		FromFile: true, ItemNoun: "item", ReservationNoun: "cart",
		Policy: history.Policy{UnitsPerUser: c.Limit, MaxUnits: c.MaxCount, IdempotentOrders: c.Replay, PayWithin: c.PayWithin},
	}
	for _, o := range outcomes {
		if o.reason.IsRefusal() {
			description.Refusals = append(description.Refusals, history.Refusal{Reason: o.reason, Code: o.key})
		}
	}
	for _, s := range c.steps {
		e := history.Endpoint{
			Name: s.name, Kind: s.kind, Method: s.method, Path: s.shownURL, Body: s.shownBody, Follow: s.follow, Success: s.successStatus(),
		}
		for _, h := range s.headers {
			e.Headers = append(e.Headers, h.shown)
		}
		for _, capture := range s.captures {
			e.Captures = append(e.Captures, history.Capture{Name: capture.name, Source: capture.source.text})
		}
		description.Endpoints = append(description.Endpoints, e)
	}
	return description
}

// addJudgesSteps adds the ping, and describes the reads of the list and of the stock. They come after
// the buyers' steps, so a worker, which has only the ping, numbers its steps in the same way.
func (c *compiler) addJudgesSteps() {
	add := func(name string, kind history.Kind, s *step) history.Step {
		e := history.Endpoint{Name: c.uniqueName(name), Kind: kind, Method: s.method, Path: s.shownURL}
		switch {
		case s.query != nil:
			e.Method = "SQL"
		case s.command != nil:
			e.Method = "RUN"
		}
		c.api.Endpoints = append(c.api.Endpoints, e)
		return history.Step(len(c.api.Endpoints) - 1)
	}
	ping := &step{name: "ping", kind: history.Browse, method: http.MethodGet, path: template{{text: api.PingPath}}, shownURL: api.PingPath, omit: engine.ContentType}
	c.ping = add(ping.name, ping.kind, ping)
	c.steps = append(c.steps, ping)
	if c.Orders != nil {
		c.OrdersStep = add("orders", history.ListAll, c.Orders.step)
	}
	if c.stock != nil {
		c.StockStep = add("stock", history.Browse, c.stock)
	}
}
