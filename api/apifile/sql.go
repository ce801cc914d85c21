package apifile

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// Query is the SQL of one step. Its statements run in turn, on one connection.
type Query struct {
	// Database is a mysql:// or postgres:// URL.
	Database   string
	Statements []Statement
	// ReadOnly asks for a read-only transaction.
	ReadOnly bool
	MaxRows  int
}

// Statement is SQL with the database's own placeholders. Each of Args is a string or an int64.
type Statement struct {
	SQL  string
	Args []any
}

type query struct {
	database   string
	isMySQL    bool
	readOnly   bool
	statements []statement
}

type statement struct {
	sql        string
	parameters []parameter
}

type parameter struct {
	template template
	isQuoted bool // in the file, so it is always a string
}

// The lexers find the quoted texts, comments, semicolons and placeholders of each dialect.
const sqlCommon = `/\*(?s:.*?)\*/|;|\$?\$\{[^}]*\}?|\{\{[^{}]*(?:\}\})?|/\*|['"]`

var (
	mysqlLexer      = regexp.MustCompile(`'(?:[^'\\]|\\(?s:.)|'')*'|"(?:[^"\\]|\\(?s:.)|"")*"|` + "`[^`]*`" + `|(?:--\s|#).*|` + sqlCommon)
	postgresLexer   = regexp.MustCompile(`\b[eE]'(?:[^'\\]|\\(?s:.)|'')*'|'(?:[^']|'')*'|"[^"]*"|\$\$[^{](?s:.*?)\$\$|\$[A-Za-z]+\$(?s:.*?)\$[A-Za-z]+\$|--.*|` + sqlCommon)
	endsTransaction = regexp.MustCompile(`(?i)^(begin|start|commit|end|rollback|abort)\b`)
	unescapeSQL     = strings.NewReplacer(`\\`, `\`, `\'`, `'`, `\"`, `"`, `\n`, "\n", `\t`, "\t")
)

func (c *compiler) compileQuery(n *node, readOnly bool) *query {
	q := &query{readOnly: readOnly}
	database := n.get("database")
	if database == nil {
		c.fail(n, "sql needs `database`, a mysql:// or postgres:// URL; keep it in the environment, as in `database: ${SHOP_DB}`")
		return q
	}
	c.compileDatabase(q, database)
	lexer := postgresLexer
	if q.isMySQL {
		lexer = mysqlLexer
	}
	at := n.get("sql")
	var text strings.Builder
	var parameters []parameter
	for rest := c.scalar(at, "sql") + "\n;"; c.err == nil; {
		m := lexer.FindStringIndex(rest)
		if m == nil {
			c.fail(at, "a ${ or {{ in the SQL is not closed")
			break
		}
		text.WriteString(rest[:m[0]])
		word := rest[m[0]:m[1]]
		rest = rest[m[1]:]
		if word != ";" {
			sql, p := c.compileSQLWord(at, word, q.isMySQL)
			if p != nil {
				parameters = append(parameters, *p)
				sql = q.placeholder(len(parameters))
			}
			text.WriteString(sql)
			continue
		}
		if sql := strings.TrimSpace(text.String()); sql != "" {
			if readOnly && endsTransaction.MatchString(sql) {
				c.fail(at, "this SQL runs in a read-only transaction, which it must not end or replace; leave just the query")
			}
			q.statements = append(q.statements, statement{sql, parameters})
		}
		if rest == "" {
			break
		}
		text.Reset()
		parameters = nil
	}
	if len(q.statements) == 0 {
		c.fail(at, "sql is empty")
	}
	return q
}

func (q *query) placeholder(number int) string {
	if q.isMySQL {
		return "?"
	}
	return "$" + strconv.Itoa(number)
}

func (c *compiler) compileDatabase(q *query, n *node) {
	q.database = c.setting(n, "database")
	c.compileText(n, "database") // notes its values from the environment as secrets
	c.addSecret(q.database)
	scheme, _, _ := strings.Cut(strings.ToLower(q.database), "://")
	q.isMySQL = scheme == "mysql"
	u, err := url.Parse(q.database)
	switch {
	case !q.isMySQL && scheme != "postgres" && scheme != "postgresql":
		c.fail(n, "database must be a URL that begins with mysql:// or postgres://; reach any other database with `run`")
	case err != nil || u.Opaque != "" || u.Scheme == "" || strings.Contains(u.EscapedPath()+u.Fragment, "@"):
		c.fail(n, "the database's URL is malformed; write %s://USER:PASSWORD@HOST:PORT/DATABASE, with any / ? # or %% in the password percent-encoded", scheme)
	default:
		password, _ := u.User.Password()
		c.addSecret(password)
		c.addSecret(u.Query().Get("password"))
	}
}

// compileSQLWord returns either the SQL for something that a lexer found, or a parameter to put in its
// place. A string with a variable in it becomes one parameter.
func (c *compiler) compileSQLWord(at *node, word string, isMySQL bool) (string, *parameter) {
	scalar := func(text string) *node { return &node{Kind: textNode, Line: at.Line, Text: text} }
	switch first := word[0]; {
	case len(word) == 1 && first != '#' || word == "/*":
		c.fail(at, "a %s in the SQL is not closed", word)
		return "", nil
	case first == '-' || first == '#' || first == '/':
		return " ", nil
	case first == '{':
		return "", &parameter{template: c.compileText(scalar(word), "sql")}
	case !variableLike.MatchString(word) && !strings.HasPrefix(word, "${"):
		return word, nil
	case first == '\'' || first == 'e' || first == 'E' || first == '"' && isMySQL:
		quote := word[len(word)-1:]
		content := strings.ReplaceAll(word[strings.Index(word, quote)+1:len(word)-1], quote+quote, quote)
		if isMySQL || first != '\'' {
			content = unescapeSQL.Replace(content)
		}
		return "", &parameter{c.compileText(scalar(content), "sql"), true}
	}
	// This is a name, or ${NAME} outside quotes. The environment is the user's own, so it may add SQL.
	t := c.compileText(scalar(word), "sql")
	if !t.isConstant() {
		c.fail(at, "a variable is bound as a parameter, so it cannot be in a name or between $$; put it where a value goes")
	}
	if len(t) == 0 {
		return "", nil
	}
	return t[0].text, nil
}

func (s *Session) bind(q *query) (statements []Statement) {
	for _, st := range q.statements {
		bound := Statement{SQL: st.sql}
		for _, p := range st.parameters {
			text := s.renderString(p.template)
			// PostgreSQL reads a string as whatever type it needs. MySQL would compare it as a float.
			isNumber := q.isMySQL && !p.isQuoted && s.isJSONVariable(p.template)
			if number, err := strconv.ParseInt(text, 10, 64); err == nil && isNumber {
				bound.Args = append(bound.Args, number)
			} else {
				bound.Args = append(bound.Args, text)
			}
		}
		statements = append(statements, bound)
	}
	return statements
}
