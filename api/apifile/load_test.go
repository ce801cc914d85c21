package apifile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"flashjudge/api"
	"flashjudge/history"
)

var testEnv = map[string]string{
	"PASSWORD": "buyer-pass", "ADMIN_PASSWORD": "admin-pass", "SECONDS": "3", "AUTH_URL": "http://auth.shop.test:9000/v1",
	"DB": "postgres://shop:db-pass@127.0.0.1/shop", "SHOP_DB": "mysql://shop:db-pass@127.0.0.1/shop", "ODD": `a"b&{{c}}/`,
}

func lookupTestEnv(name string) (string, bool) {
	text, ok := testEnv[name]
	return text, ok
}

func parse(t testing.TB, text string) *File {
	t.Helper()
	f, err := Parse("shop.yaml", []byte(text), lookupTestEnv)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func example(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

const (
	oneItem = "items: [{id: 1, stock: 5}]\n"
	minimal = oneItem + "buy: [{post: /buy, ok: {status: 200}}]\n"
	// buying is followed by more keys of the step, from line 4.
	buying = oneItem + "buy:\n  - post: /buy\n"
)

// mistakes are bad files. The schema must refuse those with isStructural too.
var mistakes = []struct {
	text         string
	line         int
	want         string
	isStructural bool
}{
	{"", 0, "empty", true},
	{"- a", 1, "must be a map", true},
	{oneItem, 1, "no buy section", true},
	{"buy: [{post: /buy, ok: {status: 200}}]", 1, "nothing to buy", true},
	{minimal + "limt: 1", 3, `did you mean "limit"?`, true},
	{minimal + "limit: 0", 3, "from 1 to", true},
	{minimal + "limit: 1\nlimit: 2", 4, "given twice", false},
	{minimal + "replay: maybe", 3, "true or false", true},
	{minimal + "pay_within: 30", 3, "with a unit", true},
	{minimal + "users: {count: 99999999999}", 3, "to 1000000", true},
	{minimal + "users: {file: absent.csv}", 3, "cannot read absent.csv", false},
	{minimal + "users: {a: '{{user.b}}', b: '{{user.a}}'}", 3, "not defined", false},
	{minimal + "users: {name: \"${NOPE}\"}", 3, "NOPE is not set", false},
	{minimal + "users: {name: \"${PASSWORD:-x}\"}", 3, "as in ${NAME}", false},
	{minimal + "users: {password: ${PASSWORD}}", 3, "needs quotes", false},
	{minimal + "users: {name: {{n}}}", 3, "needs quotes", false},
	{minimal + "users:\n  name: {{n}}x", 4, "needs quotes", false},
	{minimal + "users: {count: 2,000}", 3, "quotes around a value that has a comma", false},
	{minimal + "users: {password: *s3cret}", 3, "a value begins with *", false},
	{oneItem + "buy: {post: /b, json: {u: '{{user.name}}'}, ok: {status: 200}}\nusers: {name: ann}\nlimit: 1", 3, "all users are the same", false},
	{oneItem + "buy: {post: '/items/{item.id}', ok: {status: 200}}", 2, "did you mean {{item.id}}?", false},
	{minimal + "---\nlimit: 1", 3, "second YAML document", false},
	{minimal + "headers: {A: '{{token}}'}", 3, "capture it", false},
	{minimal + "headers: {Content-Length: 5}", 3, "sets Content-Length itself", false},
	{minimal + "headers: {Host: '{{n}}'}", 3, "cannot choose the host", false},
	{minimal + "login: [{get: '/{{item.id}}'}]", 3, "login have no item", false},
	{minimal + "login: [{run: date}]", 3, "must be an HTTP request", true},
	{minimal + "poll: {get: /p}", 3, "needs `ok`", true},
	{minimal + "cancel: [{post: /c}]", 3, "needs `ok`", true},
	{minimal + "new_item: [{post: /items}]", 3, "must capture the item's id", false},
	{minimal + "stock: {get: /s}", 3, "needs `value`", true},
	{minimal + "stock: {sql: select 1}", 3, "needs `database`", true},
	{minimal + "stock: {sql: select 1, database: 'mongodb://u:db-pass@h'}", 3, "mysql:// or postgres://", true},
	{minimal + "stock: {sql: select 1, database: 'mysql://u:db-pass/@h/d'}", 3, "malformed", false},
	{minimal + `stock: {sql: 'select "{{item.id}}"', database: "${DB}"}`, 3, "cannot be in a name", false},
	{minimal + `stock: {sql: 'commit; delete from t', database: "${DB}"}`, 3, "read-only transaction", false},
	{minimal + `stock: {sql: "select 'a", database: "${DB}"}`, 3, "a ' in the SQL is not closed", false},
	{minimal + "stock: {run: 'get {{item.id}}'}", 3, `write "$ITEM_ID"`, false},
	{minimal + "orders: {get: /o, id: $.id}", 3, "needs `rows`", true},
	{minimal + "orders: {get: '/o?c={{cursor}}', rows: $, id: $.id}", 3, "needs `next`", false},
	{minimal + "orders: {get: /o, rows: $, id: $.id, canceled: [x]}", 3, `did you mean "cancelled"?`, true},
	{minimal + "orders: {run: list, rows: $}", 3, `unknown key "rows"`, true},
	{"items: [{id: 1, stok: 5}]\nbuy: [{post: /b, ok: {status: 200}}]", 1, `did you mean "stock"?`, false},
	{"items: [{stock: 5}]\nbuy: [{post: /b, ok: {status: 200}}]", 1, "needs an id", true},
	{"items: [{id: 1, stock: 5}, {id: '1', stock: 5}]\nbuy: [{post: /b, ok: {status: 200}}]", 1, "same as an earlier", false},
	{buying, 3, "needs `ok`", true},
	{buying + "    soldout: {status: 409}", 4, `did you mean "sold_out"?`, true},
	{buying + "    get: /b", 4, "both post and get", true},
	{buying + "    ok: 200", 4, "must be a map", true},
	{buying + "    ok: {staus: 200}", 4, `did you mean "status"?`, true},
	{buying + "    ok: {status: 20}", 4, "such as 2xx", true},
	{buying + "    ok: {data.code: 0}", 4, `did you mean "$.data.code"?`, true},
	{buying + "    ok: {$code: 0}", 4, `did you mean "$.code"?`, true},
	{buying + "    ok: {$.a[0]: 0}", 4, "needs quotes", false},
	{buying + "    ok: {'$.a[*]': 0}", 4, "no wildcard", false},
	{buying + "    ok: {$.a: {exist: true}}", 4, `did you mean "exists"?`, true},
	{buying + "    ok: {'regex (': 0}", 4, "missing closing )", false},
	{buying + "    ok: {status: 200}\n    capture: {a: heder X}", 5, `did you mean "header X"?`, true},
	{buying + "    ok: {status: 200}\n    json: {a: '{{cuont}}'}", 5, "did you mean {{count}}?", false},
	{buying + "    ok: {status: 200}\n    json: {a: '{{count}'}", 5, "not closed", false},
	{buying + "    ok: {status: 200}\n    json: '{a: 1}'", 5, "must be JSON text", false},
	{buying + "    ok: {status: 200}\n    json: {}\n    form: {}", 6, "one body", true},
	{buying + "    json: {a: '{{cart}}'}\n  - {post: /b, ok: {status: 200}, capture: {cart: $.id}}", 4, "line 5 captures it", false},
	{buying + "    capture: {to: $.url}\n  - {post: '{{to}}', ok: {status: 200}}", 5, "cannot choose the host", true},
	{buying + "    capture: {to: $.url}\n  - {post: 'http://shop{{to}}/', ok: {status: 200}}", 5, "cannot choose the host", false},
	{oneItem + "buy: [{post: buy, ok: {status: 200}}]", 2, "must begin with /", true},
	{oneItem + "buy: [{post: 'http://u:db-pass@h/', ok: {status: 200}}]", 2, "in a header", false},
	{oneItem + "buy: [" + strings.Repeat("{get: /, ok: {status: 200}},", 33) + "]", 2, "limit of 32 steps", true},
}

func TestMistakesGiveTheirLineAndAFix(t *testing.T) {
	for _, m := range mistakes {
		_, err := Parse("shop.yaml", []byte(m.text), lookupTestEnv)
		got, ok := errors.AsType[*Error](err)
		if !ok || got.Line != m.line || !strings.Contains(got.Message, m.want) || strings.Contains(got.Message, "-pass") {
			t.Errorf("%s\ngot %v, want line %d and %q", m.text, err, m.line, m.want)
		}
	}
}

func TestHostileYAMLHitsALimit(t *testing.T) {
	bomb := "x-0: &a0 [x]\n"
	for i := range 20 {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for name, text := range map[string]string{
		"aliases":      bomb,
		"long aliases": "x-a: &a " + strings.Repeat("x", 500_000) + "\nx-b: [" + strings.Repeat("*a,", 1000) + "]",
		"patterns":     buying + "    ok: [&a {'regex a{1000}': 1}" + strings.Repeat(",*a", 40_000) + "]",
		"cycle":        "x-a: &a [*a]",
		"nesting":      "x-a: " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000),
		"size":         strings.Repeat("#", maxFileSize+1),
	} {
		if _, err := Parse("shop.yaml", []byte(text), lookupTestEnv); err == nil || !strings.Contains(err.Error(), "limit of") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// uncommentedStarter is the starter file with its optional sections switched on.
func uncommentedStarter() string {
	return regexp.MustCompile(`(?m)^( *)# ([a-z_]+:( |$)|  +(- |[a-z_]+: ))`).ReplaceAllString(Starter, "$1$2")
}

func goodFiles(t testing.TB) []string {
	return []string{minimal, Starter, uncommentedStarter(), example(t, "food.yaml"), example(t, "full.yaml")}
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(Schema))
	compiler := jsonschema.NewCompiler()
	if err := errors.Join(err, compiler.AddResource("schema.json", document)); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")
	validate := func(text string) error {
		var content any
		if err := yaml.Unmarshal([]byte(text), &content); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(content)
	}
	for _, text := range goodFiles(t) {
		parse(t, text)
		if err := validate(text); err != nil {
			t.Errorf("%s\n%v", text, err)
		}
	}
	for _, m := range mistakes {
		if m.isStructural && validate(m.text) == nil {
			t.Errorf("the schema accepts:\n%s", m.text)
		}
	}
	if f := parse(t, uncommentedStarter()); !f.HasNewItem || !f.HasStock || f.Orders == nil || f.Poll == nil {
		t.Error("the starter's optional sections were not switched on")
	}
}

func TestSettingsAndDescription(t *testing.T) {
	f := parse(t, example(t, "full.yaml"))
	if f.Users != 10 || f.Limit != 2 || f.MaxCount != 2 || !f.Replay || !f.UsesCount || f.PayWithin != 3*time.Second ||
		f.PollEvery != 50*time.Millisecond || f.PollWithin != 10*time.Second || f.Line("limit") != 5 || f.StepLine(f.Pay[0]) != 42 ||
		!slices.Equal(f.Orders.Cancelled, []string{"-1", "void"}) || !f.Orders.IsPaged || f.Orders.PerItem || f.HostName(1) != "${AUTH_URL}" {
		t.Errorf("%+v, %+v", f, f.Orders)
	}
	var names []string
	var kinds []history.Kind
	d := f.NewDriver()
	for _, e := range d.API().Endpoints {
		names = append(names, e.Name)
		kinds = append(kinds, e.Kind)
	}
	if !slices.Equal(names, []string{"login", "buy-1", "buy-2", "poll", "pay", "cancel", "ping", "orders", "stock"}) ||
		!slices.Equal(kinds, []history.Kind{history.Login, history.Reserve, history.Order, history.Poll, history.Pay, history.Cancel,
			history.Browse, history.ListAll, history.Browse}) {
		t.Error(names, kinds)
	}
	description, _ := json.Marshal(d.API())
	secrets := slices.Collect(d.Secrets())
	for _, secret := range []string{"buyer-pass", "admin-pass", "db-pass", "auth.shop.test", "written-out-key", "written-out-secret", "load010@example.com"} {
		if bytes.Contains(description, []byte(secret)) || !slices.Contains(secrets, secret) {
			t.Errorf("%s is in %s, or not in %q", secret, description, secrets)
		}
	}
	if slices.Contains(secrets, "load001") || slices.Contains(secrets, "3") {
		t.Errorf("a name or a setting is in %q", secrets)
	}
	if f := parse(t, minimal); f.Replay || f.UsesCount || f.Users != 2000 || f.Limit != 0 || f.MaxCount != 1 {
		t.Errorf("defaults: %+v", f)
	}
	if f := parse(t, oneItem+"login: {get: /, capture: {key: $.k}}\nbuy: {get: '/{{key}}', ok: {status: 200}}"); f.Replay {
		t.Error("a capture named key turned replay on")
	}
}

func TestCSVFilesAndWorkers(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"users.csv": "\ufeffsep=;\r\nuser_id;pin\r\n7;1234\r\n8; \"a;b\"\r\n;\r\n",
		"items.csv": "ID\tStock\r12\t5\r13\t0\r",
		"shop.yaml": `
items: {file: items.csv}
users: {file: users.csv, name: "u{{user.user_id}}-{{run}}"}
admin: [{run: echo a-command, capture: {staff: regex .+}}]
buy: [{post: /b, headers: {A: "{{staff}} ${PASSWORD}"}, json: ["{{user.user_id}}", "{{user.pin}}", "{{user.name}}", "{{item.id}}"], ok: {status: 200}}]
orders: {database: "mysql://u:db-pass@127.0.0.1/d", sql: "select '${ADMIN_PASSWORD}'", user_key: "{{user.user_id}}"}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PASSWORD", "buyer-pass")
	t.Setenv("ADMIN_PASSWORD", "admin-pass")
	f, err := Load(filepath.Join(dir, "shop.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	d := f.NewDriver()
	d.setAdmin([]value{{Text: []byte("staff-token"), IsSet: true}})
	encoded, err := d.Encode()
	if err != nil || regexp.MustCompile(`db-pass|admin-pass|a-command`).Match(encoded) {
		t.Fatalf("%q, %v", encoded, err)
	}
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	worker, err := Decode(encoded)
	if err != nil {
		t.Fatal(err)
	}
	for _, driver := range []*Driver{d, worker} {
		s := driver.SessionOf(1)
		r := request(s, api.Call{Items: []int32{2}})
		if string(r.Body) != `[7,"1234","u7-`+string(d.run.Text)+`",13]` || !strings.HasPrefix(string(r.Header), "A: staff-token buyer-pass\r\n") ||
			s.UserKey() != "7" || driver.Users != 2 || driver.Items()[0].Stock != 5 ||
			driver.API().Policy != d.API().Policy || !reflect.DeepEqual(driver.API().Endpoints[:d.ping+1], d.API().Endpoints[:d.ping+1]) {
			t.Errorf("%s%s", r.Header, r.Body)
		}
	}
}

// FuzzParse also sends every step of a file that loads, and compiles it again for a worker.
func FuzzParse(f *testing.F) {
	for _, text := range goodFiles(f) {
		f.Add(text)
	}
	for _, m := range mistakes {
		f.Add(m.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "file") {
			return // it could name any file on this machine
		}
		file, err := Parse("shop.yaml", []byte(text), lookupTestEnv)
		if err != nil {
			return
		}
		d := file.NewDriver()
		encoded, err := d.Encode()
		if _, decodeErr := Decode(encoded); err != nil || decodeErr != nil {
			t.Fatal(err, decodeErr)
		}
		s := d.SessionOf(1)
		for step := range d.steps {
			r := request(s, api.Call{Step: history.Step(step), Repeat: len(d.Items()) == 0})
			if !bytes.HasPrefix(r.Path, []byte("/")) || bytes.ContainsAny(r.Path, " \r\n") {
				t.Fatalf("path %q", r.Path)
			}
		}
	})
}
