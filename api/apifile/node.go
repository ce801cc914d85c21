package apifile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// The limits on a file's YAML, with its aliases expanded.
const (
	maxDepth        = 50
	maxNodes        = 200_000
	maxExpandedSize = 4 << 20
)

const quotesHint = `inside {...} and [...], and at the start of a value, YAML needs quotes around {{x}}, ${X} and $.a[0]`

type nodeKind uint8

const (
	nullNode nodeKind = iota
	textNode
	literalNode // a number or a boolean, whose Text is valid JSON
	listNode
	mapNode
)

// node is a YAML value with its aliases and merge keys expanded. Its fields are exported for gob.
type node struct {
	Kind nodeKind
	Line int
	Text string
	// Values are the elements of a list or the values of a map, which has as many Keys.
	Keys, Values []*node
}

// get returns the value of a key, or nil.
func (n *node) get(key string) *node {
	for i, k := range n.Keys {
		if k.Text == key {
			return n.Values[i]
		}
	}
	return nil
}

// writeContent writes all of a value but its line numbers.
func (n *node) writeContent(w io.Writer) {
	fmt.Fprintf(w, "%d %q %d ", n.Kind, n.Text, len(n.Values))
	for _, child := range slices.Concat(n.Keys, n.Values) {
		child.writeContent(w)
	}
}

func (n *node) put(key, value *node) {
	n.Keys = append(n.Keys, key)
	n.Values = append(n.Values, value)
}

// list returns the elements of a list. Any other value is a list of itself, and nil is empty.
func (n *node) list() []*node {
	switch {
	case n == nil:
		return nil
	case n.Kind == listNode:
		return n.Values
	}
	return []*node{n}
}

func (n *node) isScalar() bool { return n.Kind == textNode || n.Kind == literalNode }

var (
	yamlErrorLine = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)
	unknownAlias  = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	// unquotedInFlow finds a variable or an index in a path that follows {, [ or a comma with no quote between.
	unquotedInFlow = regexp.MustCompile(`^(?:[^"'#]|"[^"]*"|'[^']*')*?[{\[,][^"'#]*(?:\{\{|\$\{|\$[\w.]*\[)|^[^"'#]*: +\{\{`)
	jsonNumber     = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)
)

func (c *compiler) parseYAML(text []byte) *node {
	if len(text) > maxFileSize {
		c.failAt(0, "the file is larger than the limit of %d MiB", maxFileSize>>20)
		return nil
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	switch {
	case errors.Is(err, io.EOF):
		c.failAt(0, "the file is empty; `judge init` writes one to begin from")
		return nil
	case err != nil:
		c.failYAML(text, err)
		return nil
	}
	if err := decoder.Decode(&second); err != nil && !errors.Is(err, io.EOF) {
		c.failYAML(text, err)
	} else if err == nil && second.Content[0].ShortTag() != "!!null" {
		c.failAt(second.Line, "a second YAML document begins here; remove the ---")
	}
	return c.expand(document.Content[0], 0)
}

func (c *compiler) failYAML(text []byte, err error) {
	prefix := yamlErrorLine.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(prefix[1]) // zero if there is none
	message := "this is not valid YAML: " + printable(err.Error()[len(prefix[0]):])
	// The parser reports the line where the enclosing value began, which may be before the cause.
	for i, content := range strings.Split(string(text), "\n") {
		if i+1 >= line && unquotedInFlow.MatchString(content) {
			c.failAt(i+1, "%s; %s", message, quotesHint)
			return
		}
	}
	if alias := unknownAlias.FindStringSubmatch(err.Error()); alias != nil { // its name may be a password
		before, _, _ := strings.Cut(string(text), "*"+alias[1])
		c.failAt(1+strings.Count(before, "\n"), "a value begins with *, and no anchor has that name; put quotes around it")
		return
	}
	c.failAt(max(1, line), "%s; the cause may be further down, so check that lines are indented alike, and with plain spaces", message)
}

func (c *compiler) expand(from *yaml.Node, depth int) *node {
	n := &node{Line: from.Line}
	c.nodes++
	c.size += len(from.Value)
	switch {
	case c.err != nil:
	case depth > maxDepth:
		c.fail(n, "values are nested deeper than the limit of %d levels", maxDepth)
	case c.nodes > maxNodes || c.size > maxExpandedSize:
		c.fail(n, "with its aliases expanded, the file is over the limit of %d values or %d MiB", maxNodes, maxExpandedSize>>20)
	case from.Kind == yaml.AliasNode:
		return c.expand(from.Alias, depth+1)
	case from.Kind == yaml.SequenceNode:
		n.Kind = listNode
		for _, element := range from.Content {
			n.Values = append(n.Values, c.expand(element, depth+1))
		}
	case from.Kind == yaml.MappingNode:
		c.expandMap(n, from, depth+1)
	default:
		n.Kind, n.Text = scalarOf(from)
	}
	return n
}

// scalarOf keeps as text any number that JSON would write differently, such as 007.
func scalarOf(from *yaml.Node) (nodeKind, string) {
	switch tag := from.ShortTag(); {
	case tag == "!!null":
		return nullNode, ""
	case tag == "!!bool":
		return literalNode, strconv.FormatBool(strings.EqualFold(from.Value, "true"))
	case (tag == "!!int" || tag == "!!float") && jsonNumber.MatchString(from.Value):
		return literalNode, from.Value
	}
	return textNode, from.Value
}

func (c *compiler) expandMap(n *node, from *yaml.Node, depth int) {
	n.Kind = mapNode
	seen := map[string]bool{}
	var merged []*node
	for pair := range slices.Chunk(from.Content, 2) {
		key, value := c.expand(pair[0], depth), c.expand(pair[1], depth)
		switch {
		case pair[0].ShortTag() == "!!merge":
			merged = append(merged, value.list()...)
		case !key.isScalar():
			c.fail(key, "a key must be text; %s", quotesHint)
		case from.Style == yaml.FlowStyle && value.Kind == nullNode && pair[1].Value == "":
			c.fail(key, "a key has no value; put a space after its colon, and quotes around a value that has a comma; %s", quotesHint)
		case seen[key.Text]:
			c.fail(key, "%q is given twice; remove one", key.Text)
		default:
			seen[key.Text] = true
			n.put(key, value)
		}
	}
	for _, other := range merged {
		c.isMap(other, "what << merges")
		for i, key := range other.Keys {
			if !seen[key.Text] {
				seen[key.Text] = true
				n.put(key, other.Values[i])
			}
		}
	}
}

func (c *compiler) isMap(n *node, what string) bool {
	if n.Kind != mapNode {
		c.fail(n, "%s must be a map of keys and values", what)
	}
	return n.Kind == mapNode
}

// checkKeys refuses a value that is not a map, or that has a key which is not allowed.
func (c *compiler) checkKeys(n *node, what string, allowed ...string) {
	c.isMap(n, what)
	for _, key := range n.Keys {
		if !slices.Contains(allowed, key.Text) {
			c.fail(key, "unknown key %q in %s; %s", key.Text, what, suggest(key.Text, allowed))
			return
		}
	}
}

// scalar returns the text of a value that must not be a list or a map.
func (c *compiler) scalar(n *node, what string) string {
	if !n.isScalar() {
		c.fail(n, "%s must be one value, such as a text or a number", what)
	}
	return n.Text
}

// setting returns a scalar with each ${NAME} replaced. Its result must stay out of messages.
func (c *compiler) setting(n *node, what string) string {
	var text strings.Builder
	for _, t := range c.tokens(n, c.scalar(n, what)) {
		if t.kind == variableToken {
			c.fail(n, "%s cannot have a variable such as %s", what, t.source)
		}
		text.WriteString(t.text)
	}
	return text.String()
}

// number returns the whole number under a key, or fallback if there is no such key.
func (c *compiler) number(parent *node, key string, low, high, fallback int) int {
	n := parent.get(key)
	if n == nil {
		return fallback
	}
	value, err := strconv.Atoi(c.setting(n, key))
	if err != nil || value < low || value > high {
		c.fail(n, "%s must be a whole number from %d to %d", key, low, high)
		return fallback
	}
	return value
}

func (c *compiler) boolean(parent *node, key string, fallback bool) bool {
	n := parent.get(key)
	if n == nil {
		return fallback
	}
	text := c.setting(n, key)
	if text != "true" && text != "false" {
		c.fail(n, "%s must be true or false", key)
	}
	return text == "true"
}

func (c *compiler) duration(parent *node, key string, fallback time.Duration) time.Duration {
	n := parent.get(key)
	if n == nil {
		return fallback
	}
	d, err := time.ParseDuration(c.setting(n, key))
	if err != nil || d <= 0 {
		c.fail(n, "%s must be a time with a unit, such as 100ms, 10s or 15m", key)
	}
	return d
}
