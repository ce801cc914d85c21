package dataset

import (
	"context"
	"os"
	"reflect"
	"strings"
	"testing"
)

func parseDump(text, scenario string) (*Dataset, error) {
	b := newBuilder(scenario)
	if err := b.readDump(context.Background(), "dump.sql", decodeText(strings.NewReader(text))); err != nil {
		return nil, err
	}
	return b.finish()
}

func dumpOf(t *testing.T, d *Dataset) string {
	t.Helper()
	var text strings.Builder
	check(t, d.writeDump(t.Context(), &text))
	return text.String()
}

func checkDumpRoundTrip(t *testing.T, d *Dataset, scenario string) {
	t.Helper()
	if got, err := parseDump(dumpOf(t, d), scenario); err != nil || !reflect.DeepEqual(got, d) {
		t.Errorf("%v comes back as %v, %v", d, got, err)
	}
}

const (
	userRows = "INSERT INTO user VALUES (1,'root','toor'),(2,'李雷','s3cret');\n"
	foodRows = "INSERT INTO food VALUES (1,1000,3),(2,0,30);\n"
)

func TestDumpDialects(t *testing.T) {
	sequelPro, err := os.ReadFile("testdata/sequel-pro-style.sql")
	check(t, err)
	for _, text := range []string{
		string(sequelPro),
		utf16(strings.ReplaceAll(string(sequelPro), "\n", "\r\n")),
		userRows + foodRows,
		"SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ 'a;b';\n" + userRows + "insert eleme.Food (price, id, stock) value (3.000, '1', 1000), (30, 2, -0);",
		foodRows + `REPLACE INTO "user" VALUES (2,_binary '李雷',0x733363726574), /* ; */ (1,N"root",X'746f6f72'); -- it's done`,
		"CREATE TABLE food (`key` enum('a,b',')'), id int, price decimal(5,2), stock int, PRIMARY KEY (id), KEY k (price, stock));\n" +
			"INSERT INTO food VALUES (concat('a', (1)),1,3.00,1000),(NULL,2,30.00,0);" + userRows,
		userRows + foodRows + "DELIMITER ;;\nCREATE PROCEDURE p() BEGIN\nSELECT 1; -- it's\nINSERT INTO food VALUES (9,9,9);\nEND ;;\nDELIMITER ;\n" +
			"INSERT INTO log VALUES ('\\'; INSERT INTO food VALUES (8,8,8);');\nUSE mysql;\nDROP TABLE user;\nINSERT INTO user VALUES ('localhost');",
	} {
		if got, err := parseDump(text, ScenarioFood); err != nil || !reflect.DeepEqual(got, clean) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func TestBrokenDumpsNameLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"":       "dump.sql has no user rows",
		userRows: "dump.sql has no food rows",
		foodRows + "INSERT INTO user VALUES\n(1,'root','s3cret":       "line 3: the file ends before",
		foodRows + "INSERT INTO user VALUES (1,'s3cret');":            "line 2: a row of table user has 2 values for 3 columns",
		foodRows + "INSERT INTO user VALUES (1,'a','b','s3cret');":    "more values than its 3 columns",
		foodRows + "INSERT INTO user VALUES (1,'a',NULL);":            "line 2: password is empty",
		foodRows + "INSERT INTO user VALUES (1,'a',md5('s3cret'));":   "only plain INSERT",
		foodRows + "INSERT INTO user (id,name) VALUES (1,'a');":       "table user has no column password",
		foodRows + "INSERT INTO user SELECT * FROM old;":              "expected VALUES",
		foodRows + userRows + "UPDATE food SET stock = 5;":            "line 3: this statement changes the rows of table food",
		foodRows + userRows + "USE other;\n" + foodRows:               "line 4: a second database has a table food",
		userRows + foodRows + "INSERT INTO food VALUES\n\n(3,-1,1);":  `line 5: stock "-1" must be from 0`,
		userRows + foodRows + "INSERT INTO food VALUES (3,1000-1,1);": "only plain INSERT",
	} {
		_, err := parseDump(text, ScenarioFood)
		wantError(t, err, want)
	}
}

func TestTruncatedDumpIsRefusedOrComplete(t *testing.T) {
	text := dumpOf(t, clean)
	for n := range len(text) {
		if got, err := parseDump(text[:n], ScenarioFood); err == nil && !reflect.DeepEqual(got, clean) {
			t.Fatalf("the first %d bytes read as %v", n, got)
		}
	}
}

func FuzzDump(f *testing.F) {
	f.Add(userRows + foodRows)
	f.Add("CREATE TABLE food (id int, stock int, price int, KEY (id));/* */" + foodRows + `REPLACE user VALUES (1,0x41,"\\'");`)
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := parseDump(text, ScenarioFood); err == nil {
			checkDumpRoundTrip(t, d, ScenarioFood)
		}
	})
}
