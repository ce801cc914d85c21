package apifile

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"slices"

	"flashjudge/dataset"
	"flashjudge/history"
)

// bundle is what a worker needs to drive the buyers of a run.
type bundle struct {
	Name  string
	Root  *node
	Env   map[string]string
	Users *dataset.Sheet

	Run                   string
	AdminNames, ItemNames names
	Admin                 []value
	Items                 []bundledItem
	Wordings              map[history.Step]string
}

type bundledItem struct {
	Fields []value
	Fresh  bool
}

// forWorkers returns the buyers' sections of a file, with user_key as all of the section orders.
func forWorkers(root *node) *node {
	kept := &node{Kind: mapNode, Line: root.Line}
	for i, key := range root.Keys {
		switch section := root.Values[i]; {
		case key.Text == "orders":
			if userKey := section.list()[0].get("user_key"); userKey != nil {
				kept.put(key, &node{Kind: mapNode, Keys: []*node{{Text: "user_key"}}, Values: []*node{userKey}})
			}
		case !slices.Contains([]string{"admin", "items", "new_item", "stock"}, key.Text):
			kept.put(key, section)
		}
	}
	return kept
}

// Encode returns what Decode needs to make the same driver on a worker: the buyers' sections, the
// users, the values from the environment that those use, the captures of admin, and the items so far.
// It holds secrets, but no database URL and no command.
func (d *Driver) Encode() ([]byte, error) {
	state := d.shared.Load()
	b := bundle{
		Name: d.Name, Root: d.workerRoot, Env: d.workerEnv, Users: d.userSheet,
		Run: string(d.run.Text), AdminNames: d.adminNames, ItemNames: d.itemNames, Admin: state.admin, Wordings: state.wordings,
	}
	for _, item := range state.items {
		b.Items = append(b.Items, bundledItem{item.fields, item.Fresh})
	}
	var out bytes.Buffer
	err := gob.NewEncoder(&out).Encode(b)
	return out.Bytes(), err
}

// Decode compiles what Encode returned. The driver's file has no admin, new_item, orders or stock.
func Decode(encoded []byte) (*Driver, error) {
	b := new(bundle)
	if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(b); err != nil {
		return nil, fmt.Errorf("cannot decode the API file: %w", err)
	}
	c := newCompiler(b.Name, func(name string) (string, bool) {
		text, ok := b.Env[name]
		return text, ok
	})
	c.bundle = b
	f, err := c.compile(b.Root)
	if err != nil {
		return nil, err
	}
	d := f.newDriver(b.Run)
	d.update(func(state *shared) {
		state.admin = b.Admin
		state.wordings = b.Wordings
		for i, item := range b.Items {
			state.items = append(state.items, newItem(i+1, item.Fields, item.Fresh))
		}
	})
	return d, nil
}
