// Package forge makes credentials that are close to real ones, and that a server must refuse.
package forge

import (
	"iter"
	"strings"
	"unicode"

	"flashjudge/dataset"
	"flashjudge/history"
)

// Passwords returns wrong passwords that a careless comparison takes for the user's.
func Passwords(user dataset.User, othersPassword string) iter.Seq2[history.NearMiss, string] {
	letters := []rune(user.Password)
	n := len(letters)
	allButFirst, allButLast := string(letters[min(n, 1):]), string(letters[:max(n-1, 0)])
	passwords := [history.NearMissCount]string{
		history.FirstCharacter: string(letters[:min(n, 1)]),
		history.FirstEight:     string(letters[:min(n, 8)]),
		history.AllButLast:     allButLast,
		history.OneMore:        user.Password + "x",
		history.FirstChanged:   "~" + allButFirst,
		history.LastChanged:    allButLast + "~",
		history.OtherCase:      strings.Map(swapCase, user.Password),
		history.NameAsPassword: user.Name,
		history.Wildcard:       "%",
		history.OthersPassword: othersPassword,
	}
	return func(yield func(history.NearMiss, string) bool) {
		tried := map[string]bool{user.Password: true}
		for miss := history.EmptyPassword; miss < history.NearMissCount; miss++ {
			password := passwords[miss]
			if !tried[password] && !yield(miss, password) {
				return
			}
			tried[password] = true
		}
	}
}

func swapCase(r rune) rune {
	if unicode.IsUpper(r) {
		return unicode.ToLower(r)
	}
	return unicode.ToUpper(r)
}
