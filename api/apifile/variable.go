package apifile

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// value is what a variable holds. Its fields are exported for gob.
type value struct {
	Text []byte
	// IsJSON is set if Text is a JSON number, boolean, array or object, and not a string.
	IsJSON bool
	IsSet  bool
}

// set copies the text into the value's own buffer.
func (v *value) set(text string, isJSON bool) {
	v.Text = append(v.Text[:0], text...)
	v.IsJSON = isJSON
	v.IsSet = true
}

func (v *value) setNumber(n int64) {
	v.Text = strconv.AppendInt(v.Text[:0], n, 10)
	v.IsJSON = true
	v.IsSet = true
}

func unset(values []value) {
	for i := range values {
		values[i] = value{Text: values[i].Text[:0]}
	}
}

func cloneValues(values []value) []value {
	values = slices.Clone(values)
	for i := range values {
		values[i].Text = slices.Clone(values[i].Text)
	}
	return values
}

// scope says where a variable's value is kept.
type scope uint8

const (
	noScope scope = iota
	runScope
	ownScope // the session's built-in variables
	userScope
	itemScope
	adminScope
	loginScope
	purchaseScope // a capture of the purchase, or else the login's of the same name
)

// The indexes of ownScope.
const (
	countVar = iota
	keyVar
	numberVar
	pageVar
	offsetVar
	cursorVar
	ownVarCount
)

// The indexes of the fields that every item has.
const (
	idField = iota
	stockField
)

type variable struct {
	scope scope
	index int
	width int // to pad to with zeros
}

func own(index int) variable { return variable{scope: ownScope, index: index} }

// variables are found by what the file writes between {{ and }}.
type variables map[string]variable

// with returns a new map of both, in which more wins.
func (v variables) with(more variables) variables {
	all := variables{}
	maps.Copy(all, v)
	maps.Copy(all, more)
	return all
}

// names are those of one scope's variables, by index.
type names []string

func (n names) variables(prefix string, s scope) variables {
	all := variables{}
	for i, name := range n {
		all[prefix+name] = variable{scope: s, index: i}
	}
	return all
}

// addName returns the index of a name, which it adds if it is new.
func (c *compiler) addName(to *names, name *node) int {
	if i := slices.Index(*to, name.Text); i >= 0 {
		return i
	}
	if len(*to) == maxFields {
		c.fail(name, "there are more than the limit of %d fields or captures", maxFields)
		return 0
	}
	*to = append(*to, name.Text)
	return len(*to) - 1
}

type tokenKind uint8

const (
	textToken tokenKind = iota
	envToken
	variableToken
)

// token is a part of a value in the file.
type token struct {
	kind   tokenKind
	source string // as the file writes it
	// text is the literal text, the value from the environment, or the variable's name.
	text string
}

var (
	placeholder = regexp.MustCompile(`\$\$\{|\$\{([A-Za-z_]\w*)\}|\{\{\s*([^{}"\s][^{}"]*?)\s*\}\}|\$\{|\{\{\s*\w`)
	paddedName  = regexp.MustCompile(`^(.+):0?([1-9]\d?)$`)
)

// tokens splits a text at each ${NAME} and {{variable}}.
func (c *compiler) tokens(at *node, text string) (tokens []token) {
	for c.err == nil {
		m := placeholder.FindStringSubmatchIndex(text)
		if m == nil {
			break
		}
		if m[0] > 0 {
			tokens = append(tokens, token{textToken, text[:m[0]], text[:m[0]]})
		}
		switch source := text[m[0]:m[1]]; {
		case m[2] >= 0:
			tokens = append(tokens, token{envToken, source, c.env(at, text[m[2]:m[3]])})
		case m[4] >= 0:
			tokens = append(tokens, token{variableToken, source, text[m[4]:m[5]]})
		case source == "$${":
			tokens = append(tokens, token{textToken, source, "${"})
		case source == "${":
			c.fail(at, "${ must begin the name of an environment variable, as in ${NAME}; write $${ for those two characters")
		default:
			c.fail(at, "a variable is not closed; write it as {{name}}")
		}
		text = text[m[1]:]
	}
	if text != "" {
		tokens = append(tokens, token{textToken, text, text})
	}
	return tokens
}

func (c *compiler) env(at *node, name string) string {
	text, ok := c.lookupEnv(name)
	if !ok {
		c.fail(at, "the environment variable %s is not set; export it, or write its value here", name)
	}
	c.size += len(text)
	if c.size > 2*maxExpandedSize {
		c.fail(at, "with its values from the environment, the file is over the limit of %d MiB", 2*maxExpandedSize>>20)
	}
	if c.forWorker {
		c.workerEnv[name] = text
	}
	return text
}

// resolve finds the variable that a token names.
func (c *compiler) resolve(at *node, name string) variable {
	width := 0
	if m := paddedName.FindStringSubmatch(name); m != nil {
		name = m[1]
		width, _ = strconv.Atoi(m[2]) // it is one or two digits
	}
	v, ok := c.visible[name]
	if !ok {
		if c.err == nil {
			c.fail(at, "{{%s}} is not defined here; %s", name, c.whyUndefined(name))
		}
		return variable{scope: runScope}
	}
	c.used[v] = true
	v.width = width
	return v
}

// builtInUses says where each built-in variable is defined.
var builtInUses = map[string]string{
	"count": "a purchase", "key": "a purchase", "n": "users, a buyer's steps and new_item", "run": "every step", "stock": "new_item",
	"page": "an HTTP list of orders", "offset": "an HTTP list of orders", "cursor": "an HTTP list of orders",
}

func (c *compiler) whyUndefined(name string) string {
	if use, ok := builtInUses[name]; ok {
		return "it is for " + use
	}
	for _, section := range c.root.Keys {
		for _, key := range capturedIn(c.root.get(section.Text)) {
			switch {
			case key.Text != name:
			case section.Text == "new_item" && c.visible["item."+name].scope != noScope:
				return "did you mean {{item." + name + "}}?"
			default:
				return "line " + strconv.Itoa(key.Line) + " captures it, in " + section.Text + ", so only the steps after that one can use it"
			}
		}
	}
	if best := closest(name, slices.Sorted(maps.Keys(c.visible))); best != "" {
		return "did you mean {{" + best + "}}?"
	}
	for _, prefix := range []string{"user.", "item."} {
		if _, ok := c.visible[prefix+name]; ok {
			return "did you mean {{" + prefix + name + "}}?"
		}
	}
	switch {
	case strings.HasPrefix(name, "user."):
		return "it must be a field in users, and only a buyer's steps have a user"
	case strings.HasPrefix(name, "item."):
		return "every item must have that field, new_item's included, and admin and login have no item"
	}
	return "capture it in an earlier step, with `capture: {" + name + ": SOURCE}`"
}
