package history

import "time"

// Settings are the choices that shaped a run.
type Settings struct {
	Scenario         string        `json:"scenario"`
	Name             string        `json:"name,omitempty"`
	Seed             uint64        `json:"seed"`
	Targets          []string      `json:"targets"`
	Concurrency      int           `json:"concurrency"`
	Timeout          time.Duration `json:"timeout_ns"`
	Settle           time.Duration `json:"settle_ns"`
	Hold             time.Duration `json:"hold_ns,omitempty"`
	Pace             string        `json:"pace,omitempty"` // empty for the contest's rush
	Duration         time.Duration `json:"duration_ns,omitempty"`
	ReuseConnections bool          `json:"reuse_connections"`
	CloseNormally    bool          `json:"close_normally,omitempty"` // false closes connections with a reset
	KeepGoing        bool          `json:"keep_going"`
	Strict           bool          `json:"strict"`
	Waive            []string      `json:"waive,omitempty"`
	// Only names the phases or the rules of a partial run.
	Only []string `json:"only,omitempty"`

	// APIFile is set if an API file describes the server.
	APIFile *APIFile `json:"api_file,omitempty"`

	// NamedURLs has, by index into Targets, the URL as it was given for each node that is one of a
	// name's several addresses.
	NamedURLs map[int]string `json:"named_urls,omitempty"`
}

// APIFile identifies the API file of a run.
type APIFile struct {
	Name       string `json:"name"` // without its folder
	Hash       string `json:"hash"`
	HasNewItem bool   `json:"has_new_item,omitempty"`
	// AutoConcurrency and AutoTimeout say that the flag was not given, so the run may choose a value
	// that suits the shop.
	AutoConcurrency bool `json:"auto_concurrency,omitempty"`
	AutoTimeout     bool `json:"auto_timeout,omitempty"`
	// PayShare and CancelShare are the shares of the rush's orders that are paid for, and that are
	// cancelled. Each is zero if the file lacks that section.
	PayShare    float64 `json:"pay_share,omitempty"`
	CancelShare float64 `json:"cancel_share,omitempty"`
}
