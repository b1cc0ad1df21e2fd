package parquet

import (
	"errors"
	"io"
	"iter"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// cursor walks Thrift's compact protocol without reflection. The first error
// sticks and ends every loop, so callers check once, at the end. A field of an
// unexpected type is skipped and reads as zero.
type cursor struct {
	in      thrift.BytesReader
	size    int
	pending thrift.Type // of the value not yet read, or STOP
	depth   int
	err     error
}

const maxThriftDepth = 32

func newCursor(data []byte) *cursor {
	return &cursor{in: new(thrift.CompactProtocol).NewReaderFromBytes(data), size: len(data), pending: thrift.STRUCT}
}

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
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
		f, err := c.in.ReadField()
		if c.fail(err); f.Type == thrift.STOP {
			break
		}
		if !f.Delta {
			id = 0
		}
		id += f.ID
		c.pending = f.Type
		if !yield(id) {
			return
		}
	}
	c.depth--
}

func (c *cursor) descend() {
	if c.depth++; c.depth > maxThriftDepth {
		c.fail(errors.New("metadata is nested too deeply"))
	}
}

// items yields once for each item of a list.
func (c *cursor) items() iter.Seq[int] {
	return func(yield func(int) bool) {
		if !c.take(thrift.LIST) && !c.take(thrift.SET) {
			return
		}
		list, err := c.in.ReadList()
		c.fail(err)
		if list.Size < 0 || int(list.Size) > c.size-c.in.BytesRead() {
			c.fail(io.ErrUnexpectedEOF)
		}
		c.descend()
		for i := 0; i < int(list.Size) && c.err == nil; i++ {
			c.beginItem(list.Type)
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
		b, err := c.in.ReadInt8()
		c.fail(err)
		if c.pending = thrift.FALSE; b == 1 {
			c.pending = thrift.TRUE
		}
	}
}

func (c *cursor) bool() bool { return c.take(thrift.TRUE) }

func (c *cursor) int64() int64 {
	if c.take(thrift.I32) || c.take(thrift.I64) || c.take(thrift.I16) {
		n, err := c.in.ReadInt64()
		c.fail(err)
		return n
	}
	if c.take(thrift.I8) {
		n, err := c.in.ReadInt8()
		c.fail(err)
		return int64(n)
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
	b, err := c.in.ReadBytes()
	if c.fail(err); b == nil {
		return []byte{}
	}
	return b
}

func (c *cursor) string() string { return string(c.bytes()) }

func (c *cursor) skip() {
	switch c.pending {
	case thrift.STOP, thrift.TRUE, thrift.FALSE:
	case thrift.I8, thrift.I16, thrift.I32, thrift.I64:
		c.int64()
	case thrift.DOUBLE:
		_, err := c.in.ReadFloat64()
		c.fail(err)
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
