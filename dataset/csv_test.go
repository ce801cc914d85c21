package dataset

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	cleanUsers = "id,name,password\n1,root,toor\n2,李雷,s3cret\n"
	cleanFoods = "id,stock,price\n1,1000,3\n2,0,30\n"
	seatHeader = "id,area,x,y,price\n"
)

var clean = &Dataset{
	Users:   []User{{1, "root", "toor"}, {2, "李雷", "s3cret"}},
	Catalog: Catalog{Foods: []Food{{1, 1000, 3}, {2, 0, 30}}},
}

// openFolder reads a clean folder in which one file has the given text.
func openFolder(t *testing.T, name, text string) (*Dataset, error) {
	t.Helper()
	files := map[string]string{"users.csv": cleanUsers, "foods.csv": cleanFoods}
	delete(files, strings.ToLower(name))
	files[name] = text
	dir := t.TempDir()
	for name, text := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	if name == "seats.csv" {
		return Open(t.Context(), dir, ScenarioSeat)
	}
	return Open(t.Context(), dir, ScenarioFood)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v, want %q and no password", err, want)
	}
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestCSVDialects(t *testing.T) {
	for _, file := range [][2]string{
		{"users.csv", "\ufeff" + cleanUsers},
		{"users.csv", strings.ReplaceAll(cleanUsers, "\n", "\r")},
		{"foods.csv", "id,stock,price\n1,1e+03,3\n2,0E+00,3.0E1\n"},
		{"Users.CSV", strings.TrimSpace(cleanUsers)},
		{"users.csv", utf16(strings.NewReplacer(",", "\t", "\n", "\r\n").Replace(cleanUsers))},
		{"users.csv", "sep=;\n" + strings.ReplaceAll(cleanUsers, ",", ";")},
		{"users.csv", "Our \"users\n,,\n\nPassword, User ID ,Note,UserName\ns3cret,2,\"a,\nb\",李雷\n,,,\n toor , 1,, \"root\",,\n"},
		{"foods.csv", "price\tnote\tid\tstock\n3\t\t1\t1000.0\n30,00\t\t2\t0\n"},
		{"foods.csv", "id|stock|price\n1|1\u00a0000|+3\n002|0|30\n"},
		{"foods.csv", "food_id;stock;price\n1;1.000,00;3\n2;0,000;30\n"},
		{"foods.csv", ",id,stock,price\n0,1,\"1,000.00\",3\n1,2,0,30\n"},
	} {
		if got, err := openFolder(t, file[0], file[1]); err != nil || !reflect.DeepEqual(got, clean) {
			t.Errorf("%q gives %v, %v", file[1], got, err)
		}
	}
}

func TestBrokenCSVNamesFileLineAndCause(t *testing.T) {
	for _, c := range [][3]string{
		{"users.csv", "", "users.csv has no header"},
		{"users.csv", "1,root,s3cret\n", "users.csv has no header"},
		{"foods.csv", cleanFoods + "3,1.25e1,1\n", "is not a whole number"},
		{"users.csv", "title\nid,name\n", "users.csv, line 2: the header has no column password"},
		{"users.csv", "id,name,Name,password\n", "two columns called name"},
		{"users.csv", "id,name,password\n", "has no user rows"},
		{"users.csv", "id,name,password\n2,a,b\n", "has no user 1"},
		{"users.csv", cleanUsers + "s3cret,3,bob\n", "users.csv, line 4: id is not a whole number"},
		{"users.csv", cleanUsers + "\n3,bob,s3cret,x\n", "line 5: 4 cells under a header of 3"},
		{"users.csv", cleanUsers + "3,bob\n", "line 4: password is empty"},
		{"users.csv", cleanUsers + "3,bob,\"s3cret\n4,eve,x\n", "line 4: extraneous or missing \""},
		{"users.csv", cleanUsers + "3,root,x\n", "line 4: user 3 has the name of user 1 (line 2)"},
		{"users.csv", cleanUsers + "2,bob,x\n", "line 4: id 2 is already used on line 3"},
		{"users.csv", cleanUsers + "3,ren\xe9,x\n", "line 4: name is not UTF-8"},
		{"users.csv", cleanUsers + "3,\x1b[2J,x\n", "control character"},
		{"users.csv", cleanUsers + "3,bob," + strings.Repeat("s3cret", 50), "longer than 255"},
		{"foods.csv", cleanFoods + "0,1,1\n", `foods.csv, line 4: id "0" must be from 1`},
		{"foods.csv", cleanFoods + "3,-1,1\n", `stock "-1" must be from 0`},
		{"foods.csv", cleanFoods + "3,99999999999999999999,1\n", "must be from 0 to 2147483647"},
		{"foods.csv", cleanFoods + "3,1.000,1\n", "thousands or decimals"},
		{"foods.csv", cleanFoods + "3,1,2.50\n", `price "2.50" is not a whole number`},
		{"foods.csv", cleanFoods + strings.Repeat("3,1,1\n", MaxFoods), "more than the limit of 100000 foods"},
		{"seats.csv", seatHeader + "1,A,0,0,5\n1,B,1,0,5\n", "seats.csv, line 3: id 1 is already used on line 2"},
		{"seats.csv", seatHeader + "1,A,0,0,5\n2,B,0,0,5\n", "line 3: seat 2 is in the same place as seat 1"},
		{"seats.csv", seatHeader + "1,A,0,0,5\n2,A,1,0,6\n", `line 3: area "A" costs 6 here and 5 on line 2`},
		{"seats.csv", "area_id," + seatHeader + "1,1,A,0,0,5\n1,2,B,1,0,5\n", `area "B" has the area_id of area "A"`},
		{"seats.csv", "area_id," + seatHeader + "1,1,A,0,0,5\n2,2,A,1,0,5\n", "has area_id 2 here and 1"},
	} {
		_, err := openFolder(t, c[0], c[1])
		wantError(t, err, c[2])
	}
}

func TestAreasAreNumberedByTheirLowestSeat(t *testing.T) {
	d, err := openFolder(t, "seats.csv", seatHeader+"9,Circle,0,5,20\n4,Stalls,1,0,50\n2,Stalls,0,0,50\n")
	check(t, err)
	want := []Area{{1, "Stalls", 50, []Seat{{2, 0, 0}, {4, 1, 0}}}, {2, "Circle", 20, []Seat{{9, 0, 5}}}}
	if !reflect.DeepEqual(d.Areas, want) {
		t.Errorf("got %v", d.Areas)
	}
}

func FuzzCSV(f *testing.F) {
	f.Add(cleanUsers, seatHeader+"9,Circle,0,5,20\n4,\"Stalls, left\",1.0,0,50\n")
	f.Fuzz(func(t *testing.T, users, seats string) {
		b := newBuilder(ScenarioSeat)
		if b.readCSV(t.Context(), userTable, "u", decodeText(strings.NewReader(users))) == nil &&
			b.readCSV(t.Context(), seatTable, "s", decodeText(strings.NewReader(seats))) == nil {
			if d, err := b.finish(); err == nil {
				checkDumpRoundTrip(t, d, ScenarioSeat)
			}
		}
	})
}
