package delta

import (
	"errors"
	"fmt"
	"strconv"
	"unsafe"

	"github.com/parquet-go/jsonlite"
)

// cursor walks through JSON text once, without allocating or recursing. Its first
// error sticks and ends every loop, so callers check only at the end.
type cursor struct {
	text   string
	tokens jsonlite.Tokenizer
	err    error
}

func newCursor(text string) cursor { return cursor{text: text, tokens: *jsonlite.Tokenize(text)} }

var errCutShort = errors.New("the JSON is cut short")

func (c *cursor) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *cursor) unexpected(token, wanted string) {
	c.fail(fmt.Errorf("found %.40q where %s should be", token, wanted))
}

// next returns the next token, which is empty only after an error.
func (c *cursor) next() string {
	if c.err != nil {
		return ""
	}
	token, ok := c.tokens.Next()
	if !ok {
		c.err = errCutShort
	}
	return token
}

// object visits the keys of an object, and reports false for a null in its place.
// visit must consume each key's value.
func (c *cursor) object(visit func(key string)) bool {
	if token := c.next(); token != "{" {
		if token != "null" {
			c.unexpected(token, "an object")
		}
		return false
	}
	token := c.next()
	for more := token != "}"; more && c.err == nil; {
		key := c.unquote(token)
		if colon := c.next(); colon != ":" {
			c.unexpected(colon, "a colon")
			break
		}
		visit(key)
		token = c.next()
		more = token == ","
		if more {
			token = c.next()
		} else if token != "}" {
			c.unexpected(token, "a comma")
		}
	}
	return c.err == nil
}

// raw consumes a value and returns its text. Inside it, only nesting is checked.
func (c *cursor) raw() string {
	first := c.next()
	switch first {
	case "{", "[":
	case "}", "]", ",", ":":
		c.unexpected(first, "a value")
		return ""
	default:
		return first
	}
	var last string
	for depth := 1; depth > 0; {
		switch last = c.next(); last {
		case "":
			return ""
		case "{", "[":
			depth++
		case "}", "]":
			depth--
		}
	}
	return c.text[c.offset(first) : c.offset(last)+1]
}

// offset returns where a token, which is always a slice of the text, starts.
func (c *cursor) offset(token string) uintptr {
	return uintptr(unsafe.Pointer(unsafe.StringData(token))) - uintptr(unsafe.Pointer(unsafe.StringData(c.text)))
}

func (c *cursor) unquote(token string) string {
	s, err := jsonlite.Unquote(token)
	if err != nil {
		c.unexpected(token, "a string")
	}
	return s
}

// string consumes a string, or a null as "". The result may share the text's memory.
func (c *cursor) string() string {
	if token := c.next(); token != "null" {
		return c.unquote(token)
	}
	return ""
}

// integer consumes a whole number, or a null as ifNull.
func (c *cursor) integer(ifNull int64) int64 {
	token := c.next()
	if token == "null" {
		return ifNull
	}
	n, err := strconv.ParseInt(token, 10, 64)
	if err != nil {
		c.unexpected(token, "a whole number")
	}
	return n
}

// end checks that nothing follows, and returns the first error.
func (c *cursor) end() error {
	if token, more := c.tokens.Next(); more {
		c.unexpected(token, "the end of the line")
	}
	return c.err
}

// find consumes a value, and returns the text found in it by following a path of
// keys. That is "" if the path leads nowhere or to a null.
func (c *cursor) find(path []string) (found string) {
	if ahead := *c; len(path) == 0 || ahead.next() != "{" {
		if value := c.raw(); len(path) == 0 && value != "null" {
			return value
		}
		return ""
	}
	c.object(func(key string) {
		if key == path[0] {
			found = c.find(path[1:])
		} else {
			c.raw()
		}
	})
	return found
}

// member returns the text at a path of keys in a JSON object, or "" if there is
// none or the JSON is damaged.
func member(object string, path ...string) string {
	c := newCursor(object)
	if found := c.find(path); c.end() == nil {
		return found
	}
	return ""
}
