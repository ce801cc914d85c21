package apifile

import (
	"bytes"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"flashjudge/dataset"
)

const (
	defaultUsers = 2000
	maxFieldSize = 8 << 10
)

// field says how to make one field of a user or an item.
type field struct {
	index    int
	template template
	isJSON   bool
	// fromSheet is set for a user's field that is a column of the CSV file.
	fromSheet bool
	column    int
}

func (c *compiler) compileField(index int, n *node) field {
	b := builder{c: c}
	if n.isScalar() {
		b.addScalar(n, "a field", verbatim, verbatim)
	} else {
		b.addJSON(n)
	}
	if b.shown.Len() > maxFieldSize {
		c.fail(n, "a field is longer than the limit of %d bytes", maxFieldSize)
	}
	return field{index: index, template: b.template(), isJSON: n.Kind != textNode}
}

// fill sets a field. One that is exactly one variable keeps that variable's type.
func (s *Session) fill(fields []value, f *field) {
	v := &fields[f.index]
	v.Text, _ = s.render(v.Text[:0], f.template)
	v.IsSet = true
	v.IsJSON = f.isJSON || s.isJSONVariable(f.template)
}

// isJSONVariable reports whether a template is exactly one variable, whose value is not a string.
func (s *Session) isJSONVariable(t template) bool {
	return len(t) == 1 && t[0].text == "" && t[0].variable.width == 0 && s.lookup(t[0].variable).IsJSON
}

// idColumn matches the names of the columns of users whose whole numbers are sent as JSON numbers.
// In other columns, digits are more often a password or a phone number.
var idColumn = regexp.MustCompile(`(?i:^u?id$|[_ -]id$|^userid$)|[a-z]I[dD]$`)

// compileUsers makes the users' fields visible.
func (c *compiler) compileUsers(n *node) {
	c.Users = defaultUsers
	if n == nil || !c.isMap(n, "users") {
		return
	}
	add := func(name *node) int {
		index := c.addName(&c.userNames, name)
		c.visible["user."+name.Text] = variable{scope: userScope, index: index}
		return index
	}
	limit := maxUsers
	if file := n.get("file"); file != nil {
		c.userSheet = c.readSheet(file, maxUsers)
		c.Users = len(c.userSheet.Rows)
		limit = c.Users
		for column, name := range c.userSheet.Columns {
			c.userFields = append(c.userFields, field{
				index: add(&node{Line: file.Line, Text: name}), fromSheet: true, column: column,
				isJSON: idColumn.MatchString(name) && hasOnlyIntegers(c.userSheet, column),
			})
		}
	}
	c.Users = c.number(n, "count", 1, limit, c.Users)

	// Fields that use other fields come last, and cannot use each other, which bounds their size.
	var derived []int
	for i, key := range n.Keys {
		switch {
		case key.Text == "file" || key.Text == "count":
		case slices.Contains(c.userNames, key.Text):
			c.fail(key, "%q is also a column of the users' file; remove one", key.Text)
		case strings.Contains(n.Values[i].Text, "user.") && strings.Contains(n.Values[i].Text, "{{"):
			derived = append(derived, i)
		default:
			f := c.compileField(0, n.Values[i])
			f.index = add(key)
			c.userFields = append(c.userFields, f)
		}
	}
	first := len(c.userFields)
	for _, i := range derived {
		c.userFields = append(c.userFields, c.compileField(0, n.Values[i]))
	}
	for j, i := range derived {
		c.userFields[first+j].index = add(n.Keys[i])
	}
}

func hasOnlyIntegers(sheet *dataset.Sheet, column int) bool {
	return !slices.ContainsFunc(sheet.Rows, func(row []string) bool { return !isInteger(row[column]) })
}

func (c *compiler) readSheet(n *node, maxRows int) *dataset.Sheet {
	if c.bundle != nil {
		return c.bundle.Users
	}
	path := c.beside(c.setting(n, "file"))
	if c.err != nil {
		return &dataset.Sheet{}
	}
	text, err := readLimited(path, maxCSVSize)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		c.fail(n, "cannot read %s: %v; a file is looked for beside this one", n.Text, pathErr.Err)
	} else if err != nil {
		c.fail(n, "%s is larger than the limit of %d MiB", n.Text, maxCSVSize>>20)
	}
	sheet, err := dataset.ReadSheet(n.Text, bytes.NewReader(text), maxRows)
	if err != nil {
		c.fail(n, "%v", err)
		return &dataset.Sheet{}
	}
	if len(sheet.Rows) == 0 {
		c.fail(n, "%s has no rows; it needs a header line, and then a line for each", n.Text)
	}
	for i, name := range sheet.Columns {
		if name != "" && slices.Contains(sheet.Columns[:i], name) {
			c.fail(n, "column %d of %s has the same name as an earlier one", i+1, n.Text)
		}
	}
	return sheet
}

// compileItems returns the variables of the fields that every item has.
func (c *compiler) compileItems(n *node) variables {
	if n.get("file") != nil {
		c.checkKeys(n, "items", "file")
		c.readItems(n.get("file"))
	} else {
		for _, element := range n.list() {
			c.addItem(element)
		}
	}
	counts := make([]int, len(c.itemNames))
	seen := map[string]bool{}
	for i, fields := range c.items {
		for _, f := range fields {
			counts[f.index]++
			if f.index != idField || !f.template.isConstant() {
				continue
			}
			if len(f.template) == 0 || seen[f.template[0].text] {
				c.fail(n, "the id of item %d is empty, or the same as an earlier item's", i+1)
				continue
			}
			seen[f.template[0].text] = true
		}
	}
	common := c.itemNames.variables("item.", itemScope)
	for i, name := range c.itemNames {
		if i != stockField && counts[i] < len(c.items) {
			delete(common, "item."+name)
		}
	}
	return common
}

const noStockHint = "give its stock, or add a stock section to read it from"

func (c *compiler) addItem(n *node) {
	if n.isScalar() {
		n = &node{Kind: mapNode, Line: n.Line, Keys: []*node{{Text: "id"}}, Values: []*node{n}}
	}
	c.isMap(n, "an item")
	var fields []field
	var keys []string
	for i, key := range n.Keys {
		keys = append(keys, key.Text)
		if key.Text == "stock" {
			stock := strconv.Itoa(c.number(n, "stock", 0, maxUnits, 0))
			fields = append(fields, field{index: stockField, template: template{{text: stock}}, isJSON: true})
		} else {
			fields = append(fields, c.compileField(c.addName(&c.itemNames, key), n.Values[i]))
		}
	}
	switch {
	case n.get("id") == nil:
		c.fail(n, "an item needs an id, as in {id: 1, stock: 100}")
	case n.get("stock") != nil || c.HasStock:
		c.scalar(n.get("id"), "an item's id")
	case closest("stock", keys) != "":
		c.fail(n, `this item has %q and no stock; did you mean "stock"?`, closest("stock", keys))
	default:
		c.fail(n, "this item has no stock; %s", noStockHint)
	}
	c.items = append(c.items, fields)
}

func (c *compiler) readItems(file *node) {
	sheet := c.readSheet(file, maxItems)
	var columns []field
	for column, name := range sheet.Columns {
		if lower := strings.ToLower(name); lower == "id" || lower == "stock" {
			name = lower
		}
		index := c.addName(&c.itemNames, &node{Line: file.Line, Text: name})
		columns = append(columns, field{index: index, isJSON: index == stockField || hasOnlyIntegers(sheet, column)})
	}
	if !slices.ContainsFunc(columns, func(f field) bool { return f.index == idField }) {
		c.fail(file, "the header of %s has no column id", file.Text)
	}
	for i, row := range sheet.Rows {
		var fields []field
		hasStock := false
		for column, f := range columns {
			cell := row[column]
			if f.index == stockField {
				if cell == "" {
					continue
				}
				if units, err := strconv.Atoi(cell); err != nil || !isInteger(cell) || units < 0 || units > maxUnits {
					c.fail(file, "the stock of item %d in %s is %.20q, and must be a whole number from 0 to %d, in plain digits", i+1, file.Text, cell, maxUnits)
				}
				hasStock = true
			}
			if cell != "" {
				f.template = template{{text: cell}}
			}
			fields = append(fields, f)
		}
		if !hasStock && !c.HasStock {
			c.fail(file, "item %d in %s has no stock; %s", i+1, file.Text, noStockHint)
		}
		c.items = append(c.items, fields)
	}
}
