package apifile

import (
	"encoding/json"
	"strings"
)

// compileBody returns the content type that goes with the step's body. givenType is the one in its headers, if any.
func (c *compiler) compileBody(s *step, n *node, givenType string) (contentType string) {
	var key string
	for _, k := range bodyKeys {
		if n.get(k) == nil {
			continue
		}
		if key != "" {
			c.fail(n.get(k), "a step has one body; remove %s or %s", key, k)
		}
		key = k
	}
	if key == "" {
		return ""
	}
	b := builder{c: c}
	content := n.get(key)
	switch givenType = strings.ToLower(givenType); {
	case key == "json" && content.Kind == textNode:
		b.addJSONText(content)
		b.checkJSON(content)
	case key == "json":
		b.addJSON(content)
	case key == "form" && content.Kind == textNode:
		b.addScalar(content, key, inURL, inQuery)
	case key == "form":
		c.isMap(content, key)
		b.addForm(nil, content)
	case strings.Contains(givenType, "json"):
		b.addJSONText(content)
	case strings.Contains(givenType, "urlencoded"):
		b.addScalar(content, key, verbatim, inQuery)
	case strings.Contains(givenType, "xml"):
		b.addScalar(content, key, verbatim, inXML)
	case strings.Contains(givenType, "graphql"):
		b.addScalar(content, key, verbatim, inJSONString)
	default:
		b.addScalar(content, key, verbatim, verbatim)
	}
	s.body = b.template()
	s.shownBody = c.hideLabelled(b.shown.String())
	return map[string]string{"json": "application/json", "form": "application/x-www-form-urlencoded"}[key]
}

// addJSON adds a YAML value as JSON.
func (b *builder) addJSON(n *node) {
	switch n.Kind {
	case nullNode:
		b.literal("null")
	case literalNode:
		b.literal(n.Text)
	case textNode:
		if tokens := b.c.tokens(n, n.Text); len(tokens) == 1 && tokens[0].kind == variableToken {
			b.add(n, tokens[0], verbatim, asJSON)
		} else {
			b.addJSONString(n)
		}
	case listNode, mapNode:
		brackets := "[]"
		if n.Kind == mapNode {
			brackets = "{}"
		}
		b.literal(brackets[:1])
		for i, element := range n.Values {
			if i > 0 {
				b.literal(",")
			}
			if n.Kind == mapNode {
				b.addJSONString(n.Keys[i])
				b.literal(":")
			}
			b.addJSON(element)
		}
		b.literal(brackets[1:])
	}
}

func (b *builder) addJSONString(n *node) {
	b.literal(`"`)
	b.addScalar(n, "a key", inJSONString, inJSONString)
	b.literal(`"`)
}

// addJSONText adds JSON that the file has written out. A variable outside quotes becomes one whole value.
func (b *builder) addJSONText(n *node) {
	var inString, afterBackslash bool
	for _, t := range b.c.tokens(n, b.c.scalar(n, "body")) {
		switch {
		case t.kind == textToken:
			for _, char := range []byte(t.text) {
				inString = inString != (char == '"' && !afterBackslash)
				afterBackslash = char == '\\' && !afterBackslash
			}
			b.add(n, t, verbatim, verbatim)
		case afterBackslash:
			b.c.fail(n, "a backslash comes just before %s; remove it, or double it", t.source)
		case inString:
			b.add(n, t, verbatim, inJSONString)
		case t.kind == envToken && json.Valid([]byte(t.text)):
			b.add(n, t, verbatim, verbatim)
		default:
			b.add(n, t, verbatim, asJSONText)
		}
	}
}

// checkJSON refuses a template that is not JSON when each variable is 1.
func (b *builder) checkJSON(n *node) {
	var sample []byte
	for _, p := range b.parts {
		sample = append(append(sample, p.text...), '1')
	}
	if !json.Valid(append(sample, b.text...)) {
		b.c.fail(n, "json is a string, so it must be JSON text, and it is not; write it as a YAML map, or use body for other text")
	}
}

// addForm adds a value under a path of keys. A list repeats its name, and a map nests as in name[key].
func (b *builder) addForm(keys []*node, n *node) {
	switch {
	case b.c.err != nil:
		return
	case b.shown.Len() > maxExpandedSize:
		b.c.fail(n, "the form is larger than the limit of %d MiB", maxExpandedSize>>20)
		return
	case n.Kind == listNode || n.Kind == mapNode:
		for i, element := range n.Values {
			if n.Kind == mapNode {
				b.addForm(append(keys, n.Keys[i]), element)
			} else {
				b.addForm(keys, element)
			}
		}
		return
	}
	if b.shown.Len() > 0 {
		b.literal("&")
	}
	for i, key := range keys {
		if i > 0 {
			b.literal("%5B")
		}
		b.addScalar(key, "a key", inQuery, inQuery)
		if i > 0 {
			b.literal("%5D")
		}
	}
	b.literal("=")
	if n.Kind != nullNode {
		b.addScalar(n, "a form's value", inQuery, inQuery)
	}
}
