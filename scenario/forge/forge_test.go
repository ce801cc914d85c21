package forge

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"slices"
	"testing"

	"flashjudge/dataset"
	"flashjudge/history"
)

func TestNoNearMissIsTheRealPassword(t *testing.T) {
	for _, password := range []string{"", "~", "7", "12345678", "ann", "%", "pässWörd-long"} {
		seen := map[string]bool{password: true}
		for miss, wrong := range Passwords(dataset.User{Name: "ann", Password: password}, password) {
			if seen[wrong] {
				t.Errorf("for %q, %s is %q again", password, miss, wrong)
			}
			seen[wrong] = true
		}
	}
	got := maps.Collect(Passwords(dataset.User{Name: "ann", Password: "pässWörd-long"}, "other"))
	if len(got) != int(history.NearMissCount)-1 || got[history.FirstEight] != "pässWörd" || got[history.OtherCase] != "PÄSSwÖRD-LONG" {
		t.Errorf("%q", got)
	}
}

func TestATokenThatNamesItsOwnerIsEdited(t *testing.T) {
	raw := func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }
	for name, tokenOf := range map[string]func(id, name string) string{
		"plain": func(id, _ string) string { return "session-" + id },
		"base64": func(id, name string) string {
			return base64.StdEncoding.EncodeToString([]byte(id + ":" + name + ":salt"))
		},
		"hexadecimal": func(_, name string) string { return "v_" + hex.EncodeToString([]byte(name)) },
		"binary":      func(id, _ string) string { return map[string]string{"99": "00000063abcd", "100": "00000064abcd"}[id] },
		"jwt":         func(id, _ string) string { return raw(`{"alg":"HS"}`) + "." + raw(`{"sub":`+id+`}`) + ".unchecked" },
		"digest": func(_, name string) string {
			sum := md5.Sum([]byte(name))
			return hex.EncodeToString(sum[:])
		},
	} {
		want := Edit{tokenOf("100", "bob"), name != "plain"}
		if edits := Tokens(tokenOf("99", "user99"), []string{"99", "user99"}, []string{"100", "bob"}); !slices.Contains(edits, want) {
			t.Errorf("%s: %v lacks %v", name, edits, want)
		}
	}
}

func FuzzTokens(f *testing.F) {
	f.Add("eyJhIjoxfQ.eyJzdWIiOjd9.c2ln", "7", "8")
	f.Add("..", "", "x")
	f.Fuzz(func(t *testing.T, token, owner, other string) {
		for _, edit := range Tokens(token, []string{owner}, []string{other}) {
			if edit.Token == token {
				t.Fatalf("%q is given as an edit of itself", token)
			}
		}
	})
}
