package parquet

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// cursor walks Thrift's compact protocol, in half the time that the library's reader takes.
// The first error sticks and ends every loop, so callers check once, at the end. A field of
// an unexpected type is skipped and reads as zero.
type cursor struct {
	data    []byte
	at      int         // how much of it is read
	pending thrift.Type // of the value not yet read, or STOP
	depth   int
	err     error
}

const maxThriftDepth = 32

func newCursor(data []byte) *cursor {
	return &cursor{data: data, pending: thrift.STRUCT}
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

// fitting returns n, or fails and returns 0 if fewer bytes are left.
func (c *cursor) fitting(n uint64) int {
	if n > uint64(len(c.data)-c.at) {
		c.fail(io.ErrUnexpectedEOF)
		return 0
	}
	return int(n)
}

func (c *cursor) byte() byte {
	if c.fitting(1) == 0 {
		return 0
	}
	c.at++
	return c.data[c.at-1]
}

func (c *cursor) unsigned() uint64 {
	n, size := binary.Uvarint(c.data[c.at:])
	if size <= 0 {
		c.fail(errors.New("a number is cut short or too long"))
	}
	c.at += max(size, 0)
	return n
}

func (c *cursor) signed() int64 {
	n := c.unsigned()
	return int64(n>>1) ^ -int64(n&1)
}

// take claims the pending value if it has the given type.
func (c *cursor) take(t thrift.Type) bool {
	if c.pending != t || c.err != nil {
		return false
	}
	c.pending = thrift.STOP
	return true
}

// fields yields the ids of a struct's fields, and skips those left unread.
func (c *cursor) fields(yield func(id int16) bool) {
	if !c.take(thrift.STRUCT) {
		return
	}
	c.descend()
	for id := int16(0); c.err == nil; c.skip() {
		header := c.byte()
		c.pending = thrift.Type(header & 15)
		if c.pending == thrift.STOP {
			break
		}
		id += int16(header >> 4)
		if header>>4 == 0 {
			id = int16(c.signed())
		}
		if !yield(id) {
			return
		}
	}
	c.depth--
}

func (c *cursor) descend() {
	c.depth++
	if c.depth > maxThriftDepth {
		c.fail(errors.New("metadata is nested too deeply"))
	}
}

// items yields once for each item of a list.
func (c *cursor) items() iter.Seq[int] {
	return func(yield func(int) bool) {
		if !c.take(thrift.LIST) && !c.take(thrift.SET) {
			return
		}
		header := c.byte()
		size := uint64(header >> 4)
		if size == 15 {
			size = c.unsigned()
		}
		c.descend()
		for i, n := 0, c.fitting(size); i < n && c.err == nil; i++ {
			c.beginItem(thrift.Type(header & 15))
			if !yield(i) {
				return
			}
			c.skip()
		}
		c.depth--
	}
}

// beginItem makes a collection's next item pending. There a boolean takes a byte,
// whereas a field carries it in its type.
func (c *cursor) beginItem(t thrift.Type) {
	c.pending = t
	switch t {
	case thrift.STOP:
		c.fail(errors.New("a list has no item type"))
	case thrift.TRUE, thrift.FALSE:
		c.pending = thrift.FALSE
		if c.byte() == 1 {
			c.pending = thrift.TRUE
		}
	}
}

func (c *cursor) bool() bool { return c.take(thrift.TRUE) }

func (c *cursor) int64() int64 {
	if c.take(thrift.I32) || c.take(thrift.I64) || c.take(thrift.I16) {
		return c.signed()
	}
	if c.take(thrift.I8) {
		return int64(int8(c.byte()))
	}
	return 0
}

func (c *cursor) int32() int32 {
	n := c.int64()
	if int64(int32(n)) != n {
		c.fail(errors.New("a 32-bit number is out of range"))
	}
	return int32(n)
}

// bytes returns a part of the input, which is not nil if the value is there.
func (c *cursor) bytes() []byte {
	if !c.take(thrift.BINARY) {
		return nil
	}
	size := c.fitting(c.unsigned())
	c.at += size
	return c.data[c.at-size : c.at : c.at]
}

func (c *cursor) string() string { return string(c.bytes()) }

// skip passes the pending value, if there is one.
func (c *cursor) skip() {
	if c.pending != thrift.STOP {
		c.skipPending()
	}
}

func (c *cursor) skipPending() {
	switch c.pending {
	case thrift.TRUE, thrift.FALSE:
	case thrift.I8, thrift.I16, thrift.I32, thrift.I64:
		c.int64()
	case thrift.DOUBLE:
		c.at += c.fitting(8)
	case thrift.BINARY:
		c.bytes()
	case thrift.STRUCT:
		c.fields(func(int16) bool { return true })
	case thrift.LIST, thrift.SET:
		c.items()(func(int) bool { return true })
	default:
		c.fail(errors.New("metadata holds a type that Parquet does not use"))
	}
	c.pending = thrift.STOP
}
