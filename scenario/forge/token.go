package forge

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
)

// Edit is a user's token, changed so that it names another user.
type Edit struct {
	Token string
	// WasEncoded says that the token hid whom it names, in base64 or hexadecimal.
	WasEncoded bool
}

// encoding is a way to write bytes in a token.
type encoding interface {
	EncodeToString([]byte) string
	DecodeString(string) ([]byte, error)
}

type hexEncoding struct{ toCase func(string) string }

func (e hexEncoding) EncodeToString(b []byte) string      { return e.toCase(hex.EncodeToString(b)) }
func (hexEncoding) DecodeString(s string) ([]byte, error) { return hex.DecodeString(s) }

var encodings = []encoding{
	base64.StdEncoding, base64.RawStdEncoding, base64.URLEncoding, base64.RawURLEncoding,
	hexEncoding{strings.ToLower}, hexEncoding{strings.ToUpper},
}

// unsignedHeader is the header of a JSON Web Token that has no signature.
var unsignedHeader = base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none","typ":"JWT"}`))

// Tokens looks in a token, and in each part of it that decodes, for what identifies its owner, and puts in
// what identifies another user. The two lists have the same fields, such as the id and the name. A
// random token holds a short id by chance, and then gives edits that are simply wrong.
func Tokens(token string, owner, other []string) (edits []Edit) {
	swap := identitySwapper(owner, other)
	add := func(edited string, wasEncoded bool) {
		if edited != token && !slices.ContainsFunc(edits, func(e Edit) bool { return e.Token == edited }) {
			edits = append(edits, Edit{edited, wasEncoded})
		}
	}
	add(swap.Replace(token), false)
	for _, part := range partsOf(token) {
		for _, e := range encodings {
			decoded, err := e.DecodeString(part)
			if err != nil || e.EncodeToString(decoded) != part {
				continue
			}
			edited := e.EncodeToString([]byte(swap.Replace(string(decoded))))
			add(strings.Replace(token, part, edited, 1), true)
			if jwt := strings.Split(token, "."); len(jwt) == 3 && jwt[1] == part && edited != part {
				add(unsignedHeader+"."+edited+".", true)
			}
		}
	}
	return edits
}

// partsOf returns a token, and the pieces between each kind of separator in it.
func partsOf(token string) []string {
	const maxPieces = 8
	parts := []string{token}
	for _, separator := range []string{".", ":", "|", "-", "_"} {
		if pieces := strings.Split(token, separator); len(pieces) > 1 && len(pieces) <= maxPieces {
			parts = append(parts, pieces...)
		}
	}
	return parts
}

// identitySwapper replaces every spelling of the owner's fields. The longest go first, as a name may contain the id.
func identitySwapper(owner, other []string) *strings.Replacer {
	var pairs [][]string
	for i := range owner {
		from, to := spellings(owner[i]), spellings(other[i])
		for j := range min(len(from), len(to)) {
			pairs = append(pairs, []string{from[j], to[j]})
		}
	}
	slices.SortStableFunc(pairs, func(a, b []string) int { return len(b[0]) - len(a[0]) })
	return strings.NewReplacer(slices.Concat(pairs...)...)
}

// spellings returns a field as text, as its usual digests, and as a binary integer if it is a number.
func spellings(field string) []string {
	if field == "" {
		return nil
	}
	sum128, sum160, sum256 := md5.Sum([]byte(field)), sha1.Sum([]byte(field)), sha256.Sum256([]byte(field))
	all := []string{field, string(sum128[:]), string(sum160[:]), string(sum256[:])}
	if n, err := strconv.ParseUint(field, 10, 32); err == nil {
		all = append(all, string(binary.BigEndian.AppendUint32(nil, uint32(n))), string(binary.LittleEndian.AppendUint32(nil, uint32(n))))
	}
	return all
}
