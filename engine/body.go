package engine

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
)

var (
	errChunkSize  = errors.New("a chunk does not begin with its size in hexadecimal")
	errChunkEnd   = errors.New("a chunk's data does not have the size that was announced")
	errCompressed = errors.New("the body is compressed")
	errBodySize   = errors.New("the body is over its limit")
)

// readBody reads the body that the header announced. It is valid until the parser's next use.
func (p *parser) readBody() (body []byte, err error) {
	h := &p.header
	switch {
	case h.status < http.StatusOK || h.status == http.StatusNoContent || h.status == http.StatusNotModified:
		return nil, nil
	case h.chunked:
		err = p.readChunks()
	case h.length < 0:
		p.closeDelimited = true
		err = p.readUntilClosed()
	case h.length <= min(p.limit, p.buffer.Size()):
		body, err = p.buffer.Peek(h.length)
		_, _ = p.buffer.Discard(len(body)) // cannot fail: the bytes are buffered
		return body, err
	default:
		err = p.readPart(h.length)
	}
	return p.body.data, err
}

// readPart adds the next n bytes to the body. If there is no memory for them, it only counts them,
// which is enough to tell whether the reply is over its limit.
func (p *parser) readPart(n int) error {
	if n > p.limit-p.size {
		return errBodySize
	}
	p.size += n
	if !p.discarding && !p.reserveBody() {
		p.discarding = true
		p.body.release()
	}
	if p.discarding {
		_, err := p.buffer.Discard(n)
		return err
	}
	p.body.data = p.body.data[:p.size]
	_, err := io.ReadFull(p.buffer, p.body.data[p.size-n:])
	return err
}

// reserveBody grows the body's buffer to p.size bytes, and reports whether there was memory for it.
func (p *parser) reserveBody() bool {
	for !p.body.grow(p.size, p.limit) {
		if !p.client.waitForMemory() {
			return false
		}
	}
	return true
}

func (p *parser) readUntilClosed() error {
	for {
		_, err := p.buffer.Peek(1)
		if err == nil {
			err = p.readPart(p.buffer.Buffered())
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (p *parser) readChunks() error {
	for {
		size, err := p.readChunkSize()
		if err != nil {
			return err
		}
		if size == 0 {
			return p.readFields(func(_, _ []byte) error { return nil })
		}
		if err := p.readPart(size); err != nil {
			return err
		}
		rest, err := p.readLine()
		if len(rest) > 0 || errors.Is(err, bufio.ErrBufferFull) {
			return errChunkEnd
		}
		if err != nil {
			return err
		}
	}
}

func (p *parser) readChunkSize() (int, error) {
	line, err := p.readLine()
	if errors.Is(err, bufio.ErrBufferFull) {
		return 0, errChunkSize
	}
	if err != nil {
		return 0, err
	}
	digits, _, _ := bytes.Cut(line, []byte(";"))
	size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, strconv.IntSize-1)
	if errors.Is(err, strconv.ErrRange) {
		return 0, errBodySize
	}
	if err != nil {
		return 0, errChunkSize
	}
	return int(size), nil
}
