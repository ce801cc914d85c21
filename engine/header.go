package engine

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
)

// The judge reads replies itself because fasthttp and net/http each refuse forms that RFC 9112
// allows, and neither takes its buffers from a budget. No error here quotes the reply, which may
// hold a token.
var (
	errStatusLine    = errors.New(`the reply does not begin with a status line such as "HTTP/1.1 200 OK"`)
	errHeaderLine    = errors.New(`a header line is not of the form "Name: value"`)
	errLength        = errors.New("the Content-Length header is not a number")
	errTwoLengths    = errors.New("the reply has two different values for Content-Length")
	errTransferCoded = errors.New("the reply has a Transfer-Encoding other than chunked")
	errHeaderSize    = fmt.Errorf("the reply's headers are over the limit of %d bytes", maxHeaderSize)
)

// compressions are the codings that make a body unreadable. Any other Content-Encoding is ignored,
// as browsers ignore it: some servers put a character set there.
var compressions = []string{"gzip", "x-gzip", "deflate", "br", "zstd", "compress", "x-compress", "dcb", "dcz",
	"bzip2", "xz", "lz4", "snappy"}

// header is what a reply's status line and header fields say.
type header struct {
	status int
	// length is the Content-Length, or -1 if there is none.
	length   int
	chunked  bool
	coding   string // one of compressions, or empty
	location []byte
	// fields is Reply.Header. It stays empty unless keepFields is set.
	fields     []byte
	keepFields bool

	http10, hasClose, hasKeepAlive bool
}

// closesConnection reports whether the connection may not be used after this reply.
func (h *header) closesConnection() bool {
	return h.hasClose || h.http10 && (!h.hasKeepAlive || h.chunked) || h.status == http.StatusSwitchingProtocols
}

// readHeader reads up to the body of the final reply, skipping interim replies such as 100 Continue.
func (p *parser) readHeader() error {
	for {
		p.header = header{length: -1, location: p.header.location[:0], fields: p.header.fields[:0], keepFields: p.client.wantHeader}
		if err := p.readStatusLine(); err != nil {
			return err
		}
		if err := p.readFields(p.header.setField); err != nil {
			return err
		}
		if p.header.status >= http.StatusOK || p.header.status == http.StatusSwitchingProtocols {
			return nil
		}
	}
}

// readLine returns a line without its CRLF or bare LF. It is valid until the next read.
func (p *parser) readLine() ([]byte, error) {
	line, err := p.buffer.ReadSlice('\n')
	if err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(line[:len(line)-1], []byte("\r")), nil
}

func (p *parser) readStatusLine() (err error) {
	var line []byte
	for len(line) == 0 {
		// Another protocol may never send a line break, so the first byte is checked alone.
		if next, _ := p.buffer.Peek(1); len(next) == 1 && next[0] != 'H' && next[0] != '\r' && next[0] != '\n' {
			return errStatusLine
		}
		if line, err = p.readLine(); err != nil {
			return err
		}
	}
	version, rest := cutWord(line)
	code, _ := cutWord(rest)
	status, isNumber := parseDecimal(code)
	minor, isHTTP1 := bytes.CutPrefix(version, []byte("HTTP/1."))
	if !isHTTP1 || len(minor) != 1 || !isNumber || len(code) != 3 || status < http.StatusContinue {
		return errStatusLine
	}
	p.header.status = status
	p.header.http10 = minor[0] == '0'
	return nil
}

// readFields calls use for each header or trailer field, up to the blank line. A line that begins
// with white space continues the one before it.
func (p *parser) readFields(use func(name, value []byte) error) error {
	p.field = p.field[:0]
	for size := 0; ; {
		line, err := p.readLine()
		if err != nil {
			return err
		}
		size += len(line) + len("\r\n")
		if size > maxHeaderSize {
			return errHeaderSize
		}
		if len(line) > 0 && isSpace(line[0]) {
			if len(p.field) > 0 {
				p.field = append(p.field, line...)
			}
			continue
		}
		if len(p.field) > 0 {
			name, value, found := bytes.Cut(p.field, []byte(":"))
			if !found || len(name) == 0 {
				return errHeaderLine
			}
			if err := use(bytes.TrimSpace(name), bytes.TrimSpace(value)); err != nil {
				return err
			}
		}
		if len(line) == 0 {
			return nil
		}
		p.field = append(p.field[:0], line...)
	}
}

func (h *header) setField(name, value []byte) error {
	if h.keepFields {
		h.fields = append(append(h.fields, name...), ':')
		h.fields = append(append(h.fields, value...), '\n')
	}
	switch {
	case equalFold(name, "Content-Length"):
		return eachElement(value, h.setLength)
	case equalFold(name, "Transfer-Encoding"):
		return eachElement(value, h.setTransferCoding)
	case equalFold(name, "Content-Encoding"):
		return eachElement(value, func(coding []byte) error {
			h.setCompression(coding)
			return nil
		})
	case equalFold(name, "Connection"):
		return eachElement(value, func(option []byte) error {
			h.hasClose = h.hasClose || equalFold(option, "close")
			h.hasKeepAlive = h.hasKeepAlive || equalFold(option, "keep-alive")
			return nil
		})
	case equalFold(name, "Location"):
		h.location = append(h.location[:0], value...)
	}
	return nil
}

func (h *header) setLength(text []byte) error {
	length, isNumber := parseDecimal(text)
	switch {
	case !isNumber:
		return errLength
	case h.length >= 0 && h.length != length:
		return errTwoLengths
	}
	h.length = length
	return nil
}

func (h *header) setTransferCoding(coding []byte) error {
	switch {
	case equalFold(coding, "chunked"):
		h.chunked = true
	case len(coding) == 0 || equalFold(coding, "identity"):
	case !h.setCompression(coding):
		return errTransferCoded
	}
	return nil
}

// setCompression reports whether the coding is one of compressions.
func (h *header) setCompression(coding []byte) bool {
	for _, known := range compressions {
		if equalFold(coding, known) {
			h.coding = known
			return true
		}
	}
	return false
}

// eachElement calls use for each element of a comma-separated list.
func eachElement(list []byte, use func([]byte) error) error {
	for element := range bytes.SplitSeq(list, []byte(",")) {
		if err := use(bytes.TrimSpace(element)); err != nil {
			return err
		}
	}
	return nil
}

// parseDecimal accepts only digits. A number that overflows becomes the largest int. It is faster
// than strconv.ParseUint.
func parseDecimal(text []byte) (n int, ok bool) {
	for _, c := range text {
		switch {
		case c < '0' || c > '9':
			return 0, false
		case n >= math.MaxInt/10:
			n = math.MaxInt
		default:
			n = 10*n + int(c-'0')
		}
	}
	return n, len(text) > 0
}

// cutWord splits text at its first run of white space.
func cutWord(text []byte) (word, rest []byte) {
	for i, c := range text {
		if isSpace(c) {
			return text[:i], bytes.TrimSpace(text[i:])
		}
	}
	return text, nil
}

func isSpace(c byte) bool { return c == ' ' || c == '\t' }

func equalFold(text []byte, word string) bool {
	return len(text) == len(word) && strings.EqualFold(string(text), word)
}
