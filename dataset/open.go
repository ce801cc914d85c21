package dataset

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	sourceForms = "a folder of CSV files, a .sql file, mysql://USER:PASSWORD@HOST:PORT/DATABASE or the word mysql"
	maxFileSize = 2 << 30
	bufferSize  = 64 << 10
)

// Open reads the users and the scenario's catalog from source: a folder of CSV files, a .sql dump,
// a mysql:// URL or the word mysql. An empty source is the built-in dataset.
func Open(ctx context.Context, source, scenario string) (*Dataset, error) {
	if err := checkScenario(scenario); err != nil {
		return nil, err
	}
	if source == "" {
		return Generate(Spec{Scenario: scenario}), nil
	}
	b := newBuilder(scenario)
	if err := b.read(ctx, source); err != nil {
		return nil, err
	}
	return b.finish()
}

func (b *builder) read(ctx context.Context, source string) error {
	if IsMySQL(source) {
		return b.readMySQL(ctx, source)
	}
	if err := checkIsPath(source); err != nil {
		return err
	}
	info, err := os.Stat(source)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist; the data is %s", source, sourceForms)
	case err != nil:
		return err
	case info.IsDir():
		return b.readFolder(ctx, source)
	case hasExtension(source, ".sql"):
		return readFile(source, func(text *bufio.Reader) error { return b.readDump(ctx, source, text) })
	case hasExtension(source, ".csv"):
		return fmt.Errorf("%s is one CSV file; give the folder that holds %s and %s", source, b.tables[0].fileName(), b.tables[1].fileName())
	}
	return fmt.Errorf("%s is not %s", source, sourceForms)
}

// addressLike matches URLs of other kinds and user:password@host, but not C:\users\a@b.
var addressLike = regexp.MustCompile(`://|^[^/\\]{2,}:.*@`)

// checkIsPath refuses a mistyped address before an error about a file can quote its password.
func checkIsPath(location string) error {
	if addressLike.MatchString(location) {
		return errors.New("that kind of address is not supported; give " + sourceForms)
	}
	return nil
}

// Describe names a source or destination for messages, without any password.
func Describe(location string) string {
	if location == "" {
		return "the built-in dataset"
	}
	if !IsMySQL(location) && checkIsPath(location) == nil {
		return location
	}
	cfg, err := MySQLConfig(location)
	if err != nil {
		return "a malformed address"
	}
	return describeMySQL(cfg)
}

func hasExtension(path, extension string) bool {
	return strings.EqualFold(filepath.Ext(path), extension)
}

func readFile(path string, read func(text *bufio.Reader) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if info.Size() > maxFileSize {
		return fmt.Errorf("%s is larger than the limit of %d GiB", path, maxFileSize>>30)
	}
	return read(decodeText(bufio.NewReaderSize(f, bufferSize)))
}

// decodeText reads UTF-8, or whatever a byte-order mark announces.
func decodeText(r io.Reader) *bufio.Reader {
	return bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), bufferSize)
}
