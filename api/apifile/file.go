// Package apifile reads an API file, which describes a shop's API in YAML, and drives that API.
// docs/api-file.md specifies the format.
//
// Load compiles a File once. Each run makes a Driver from it, whose sessions write the buyers' requests
// and interpret the replies. Admin runs the sections that are not a buyer's. Nothing but Load does I/O.
package apifile

import (
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"flashjudge/dataset"
	"flashjudge/history"
)

// Schema is a JSON Schema of the format, for editors.
//
//go:embed schema.json
var Schema string

// Starter is a commented API file to begin from.
//
//go:embed starter.yaml
var Starter string

// The limits on a file.
const (
	maxFileSize = 1 << 20
	maxCSVSize  = 64 << 20
	maxUsers    = 1_000_000
	maxItems    = 100_000
	maxFields   = 100 // of a user or an item; also the most captures
	maxUnits    = 1_000_000_000
	// maxBuyerSteps leaves room in the API for the ping, the list and the stock.
	maxBuyerSteps = history.MaxSteps - 3
)

const hashBytes = 6

// File is a compiled API file. It does not change, so runs may share it.
type File struct {
	// Name is what messages call the file.
	Name string
	// Hash identifies what the file says. Comments, layout, the environment and CSV files do not affect it.
	Hash string
	// Users is how many buyers there are. A session takes one by its number, from 1, as dataset.User.ID.
	Users int
	// Limit is how many units of one item a user may hold. Zero is no limit.
	Limit int
	// MaxCount is the most units that one purchase may ask for.
	MaxCount int
	// Replay says that sending the last step of Buy again means the same purchase.
	Replay bool
	// UsesCount says that a purchase sends {{count}}.
	UsesCount bool
	// PayWithin is how long an unpaid order lasts. Zero is for ever.
	PayWithin             time.Duration
	PollEvery, PollWithin time.Duration
	// The steps of each of the buyers' sections. Only Buy is never empty, and Poll has at most one.
	Login, Buy, Poll, Pay, Cancel []history.Step
	// HasNewItem and HasStock say whether the file has those sections.
	HasNewItem, HasStock bool
	// NewItemSetsStock says that new_item may pass {{stock}} on, and NewItemCapturesStock that it
	// captures what the shop decided.
	NewItemSetsStock, NewItemCapturesStock bool
	// Orders is nil if the file has no such section.
	Orders *OrderSource
	// OrdersStep and StockStep stand for those sections in the API, if the file has them. No session sends them.
	OrdersStep, StockStep history.Step

	dir            string
	api            *history.API
	lines          map[string]int
	steps          []*step // by history.Step
	ping           history.Step
	admin, newItem []*step
	stock          *step
	hosts          []host

	userFields []field
	userSheet  *dataset.Sheet
	items      [][]field
	userKey    template
	// The variables of each scope. A variable's index is its place here.
	userNames, itemNames, adminNames, captureNames names
	// isSecretUserField has an entry for each of userNames.
	isSecretUserField []bool
	// order, seat and token are the indexes of those captures, or -1.
	order, seat, token int
	usesKey            bool
	secrets            []string

	// What a worker needs to compile the buyers' sections.
	workerRoot *node
	workerEnv  map[string]string
}

// host is a server that a step names with a whole URL.
type host struct {
	url   string // scheme and authority
	shown string // as the file writes it
}

// Line returns the line of a top-level key, such as "limit", or of a key of the section orders, such
// as "orders.user_key". It is zero if the file has no such key.
func (f *File) Line(key string) int { return f.lines[key] }

// StepLine returns the line on which a buyer's step begins.
func (f *File) StepLine(step history.Step) int { return f.steps[step].line }

// HasUserKey reports whether the file has a user_key. Unlike Orders, it is also known to a worker.
func (f *File) HasUserKey() bool { return f.userKey != nil }

// StepHost returns the further host that a buyer's step goes to, as in engine.Request.Host.
func (f *File) StepHost(step history.Step) int { return f.steps[step].host }

// NamesPurchase reports whether a buyer's step says itself what is bought: whether its path, body or
// headers use the item, {{count}} or {{key}}. A step that only checks a cart out does not.
func (f *File) NamesPurchase(step history.Step) bool {
	return slices.ContainsFunc(f.partsOf([]history.Step{step}), func(p part) bool {
		v := p.variable
		return v.scope == itemScope || v.scope == ownScope && (v.index == countVar || v.index == keyVar)
	})
}

// UsesPurchaseCapture reports whether a step's path or body has something that buy captures, such as a cart's id.
func (f *File) UsesPurchaseCapture(step history.Step) bool {
	s := f.steps[step]
	return slices.ContainsFunc(slices.Concat(s.path, s.body), func(p part) bool { return p.variable.scope == purchaseScope })
}

// HostName returns a further host as the file writes it, with no value from the environment. number
// is as in engine.Request.Host.
func (f *File) HostName(number int) string { return f.hosts[number-1].shown }

// Error is a mistake in a file, or a failure of one of Admin's steps. It holds no secret.
type Error struct {
	File    string
	Line    int // zero if it is about the whole file
	Message string
	// Trace is the exchange that failed, if there was one.
	Trace *Trace
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Load reads and compiles a file, with the CSV files beside it and the process's environment.
// A mistake in it is an *Error.
func Load(path string) (*File, error) { return LoadWith(path, os.LookupEnv) }

// LoadWith is Load with another environment. lookupEnv gives the value of each ${NAME}.
func LoadWith(path string, lookupEnv func(name string) (string, bool)) (*File, error) {
	text, err := readLimited(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, text, lookupEnv)
}

// Parse is LoadWith for a file that is already in memory.
func Parse(path string, text []byte, lookupEnv func(name string) (string, bool)) (*File, error) {
	c := newCompiler(path, lookupEnv)
	root := c.parseYAML(text)
	if c.err != nil {
		return nil, c.err
	}
	sum := sha256.New()
	root.writeContent(sum)
	c.Hash = hex.EncodeToString(sum.Sum(nil)[:hashBytes])
	return c.compile(root)
}

func readLimited(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	}
	return text, err
}

// beside returns the path of a file that the API file names.
func (f *File) beside(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(f.dir, name)
}
