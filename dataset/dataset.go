// Package dataset holds the users and the catalog of a sale. It generates them, and reads and
// writes them as CSV, SQL dumps and MySQL tables.
package dataset

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
)

// AdminID is the user who may read every order.
const AdminID = 1

// Dataset is the test data that a server and the judge both start with.
type Dataset struct {
	// Users are in order of id. The first is the administrator.
	Users []User
	Catalog
}

// Catalog is what is on sale: foods, or the seats of a venue.
type Catalog struct {
	Foods []Food `json:"foods,omitempty"` // in order of id
	Areas []Area `json:"areas,omitempty"` // in order of id
	// Plain are items that are neither foods nor seats.
	Plain []Item `json:"items,omitempty"`
}

// User is an account.
type User struct {
	ID       int32
	Name     string
	Password string
}

// Food is a dish with its starting stock.
type Food struct {
	ID    int32 `json:"id"`
	Stock int32 `json:"stock"`
	Price int32 `json:"price"`
}

// Area is a part of a venue whose seats share a price.
type Area struct {
	ID    int32  `json:"id"`
	Name  string `json:"name"`
	Price int32  `json:"price"`
	Seats []Seat `json:"seats"` // in order of id
}

// Seat has an id that is unique in the venue, and the position of its corner on the venue's floor plan.
// Ids are positive and coordinates are not negative; y grows away from the stage.
type Seat struct {
	ID int32 `json:"id"`
	X  int32 `json:"x"`
	Y  int32 `json:"y"`
}

// SeatCount returns the number of seats in all areas.
func (g *Catalog) SeatCount() int {
	n := 0
	for _, a := range g.Areas {
		n += len(a.Seats)
	}
	return n
}

// Item is anything on sale, for code that does not depend on the scenario.
type Item struct{ ID, Stock, Price int32 }

// Items returns everything on sale, in order of id. A seat has a stock of 1 and its area's price.
func (g *Catalog) Items() []Item {
	items := make([]Item, 0, len(g.Plain)+len(g.Foods)+g.SeatCount())
	items = append(items, g.Plain...)
	for _, f := range g.Foods {
		items = append(items, Item(f))
	}
	for _, a := range g.Areas {
		for _, s := range a.Seats {
			items = append(items, Item{ID: s.ID, Stock: 1, Price: a.Price})
		}
	}
	slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(a.ID, b.ID) })
	return items
}

// Hash identifies the dataset, whatever format it came from, in 16 hex digits. It leaves the
// passwords out: it is printed in reports, and must not help anyone to guess one.
func (d *Dataset) Hash() string {
	sum := sha256.New()
	var record []byte
	add := func(kind byte, name string, numbers ...int32) {
		record = append(record[:0], kind)
		for _, n := range numbers {
			record = binary.LittleEndian.AppendUint32(record, uint32(n))
		}
		record = append(binary.AppendUvarint(record, uint64(len(name))), name...)
		sum.Write(record)
	}
	for _, u := range d.Users {
		add('u', u.Name, u.ID)
	}
	for _, f := range d.Foods {
		add('f', "", f.ID, f.Stock, f.Price)
	}
	for _, a := range d.Areas {
		add('a', a.Name, a.ID, a.Price)
		for _, s := range a.Seats {
			add('s', "", s.ID, s.X, s.Y)
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}
