package history

// NearMiss says how the password of a BadLogin probe was made. Histories store the numbers, so new
// ones go last.
type NearMiss uint8

// The wrong passwords. Zero is a wrong name, or a password that is not made from the real one.
const (
	EmptyPassword NearMiss = iota + 1
	FirstCharacter
	FirstEight
	AllButLast
	OneMore
	FirstChanged
	LastChanged
	OtherCase
	NameAsPassword
	Wildcard
	OthersPassword
	NearMissCount
)

var nearMissNames = [NearMissCount]string{
	0:              "a wrong name or password",
	EmptyPassword:  "an empty password",
	FirstCharacter: "the password's first character",
	FirstEight:     "the password's first 8 characters",
	AllButLast:     "the password without its last character",
	OneMore:        "the password with one more character",
	FirstChanged:   "the password with its first character changed",
	LastChanged:    "the password with its last character changed",
	OtherCase:      "the password in the other letter case",
	NameAsPassword: "the user's name as the password",
	Wildcard:       "% as the password",
	OthersPassword: "another user's password",
}

func (m NearMiss) String() string { return nearMissNames[m] }
