package dataset

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestFilesRoundTrip(t *testing.T) {
	dir := t.TempDir()
	text := rapid.StringMatching(`[a-z'"\\,;|#%_=é李😀-]([a-z'"\\,; ()*/-]{0,8}[a-z'"\\])?`)
	rapid.Check(t, func(r *rapid.T) {
		scenario := rapid.SampledFrom([]string{ScenarioFood, ScenarioSeat}).Draw(r, "scenario")
		d := Generate(Spec{Scenario: scenario, Users: 5, Seats: rapid.IntRange(1, 1100).Draw(r, "seats")})
		for i := range d.Users {
			d.Users[i].Name, d.Users[i].Password = text.Draw(r, "name")+strconv.Itoa(i), text.Draw(r, "password")
		}
		for i := range d.Areas {
			d.Areas[i].ID, d.Areas[i].Name = int32(7+3*i), strconv.Itoa(i)+text.Draw(r, "area")
		}
		dest := filepath.Join(dir, rapid.SampledFrom([]string{"new/folder", "dump.SQL"}).Draw(r, "dest"))
		if err := d.Save(t.Context(), dest, true); err != nil {
			r.Fatal(err)
		}
		if got, err := Open(t.Context(), dest, scenario); err != nil || !reflect.DeepEqual(got, d) {
			r.Fatalf("read back %v, %v", got, err)
		}
	})
}

func TestSaveNeedsForceAndIsAtomic(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "Seats.csv"), []byte("mine"), 0o600))
	d := Generate(Spec{Scenario: ScenarioSeat, Users: 2, Seats: 2})
	if err := d.Save(t.Context(), dir, false); !errors.Is(err, ErrExists) {
		t.Errorf("got %v, want ErrExists", err)
	}
	d.Areas[0].Name = "cannot be written "
	wantError(t, d.Save(t.Context(), dir, true), "the area of seat 1 starts or ends with a space")

	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	if text, _ := os.ReadFile(files[0]); string(text) != "mine" || !slices.Equal(files, []string{filepath.Join(dir, "Seats.csv")}) {
		t.Errorf("the folder holds %v, with %q", files, text)
	}
}

func TestMistypedAddressesHideTheirPasswords(t *testing.T) {
	t.Chdir(t.TempDir())
	for address, want := range map[string]string{
		"mysql://root:s3cret%@db/eleme":    "malformed",
		"mysql://root:12/s3cret@db/eleme":  "malformed",
		"mysql://root:12#s3cret@db/eleme":  "malformed",
		"mysql://root:s3cret/eleme":        "malformed",
		"mysql:/root:s3cret@db/eleme":      "not supported",
		"mariadb://root:s3cret@db/eleme":   "not supported",
		"root:s3cret@tcp(db:3306)/eleme":   "not supported",
		"mysql://root:s3cret@db?timeout=x": "bad option",
	} {
		_, err := Open(t.Context(), address, ScenarioFood)
		wantError(t, err, want)
		wantError(t, clean.Save(t.Context(), address, false), want)
		wantError(t, errors.New(Describe(address)), "malformed")
	}
}

func BenchmarkBuiltIn(b *testing.B) {
	for b.Loop() {
		Generate(Spec{}).Hash()
	}
}

func BenchmarkHalfAMillionUsers(b *testing.B) {
	d := Generate(Spec{Users: 500_000})
	for _, name := range []string{"csv", "dump.sql"} {
		dest := filepath.Join(b.TempDir(), name)
		check(b, d.Save(b.Context(), dest, true))
		b.Run("save "+name, func(b *testing.B) {
			for b.Loop() {
				check(b, d.Save(b.Context(), dest, true))
			}
		})
		b.Run("open "+name, func(b *testing.B) {
			for b.Loop() {
				_, err := Open(b.Context(), dest, ScenarioFood)
				check(b, err)
			}
		})
	}
}
