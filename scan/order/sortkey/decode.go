package sortkey

import (
	"encoding/binary"
	"strings"

	"prunefs/scan/vector"
)

// Decode returns the ascending column at the start of the keys, and cuts it off
// them. Its strings may point into the keys.
func Decode(t *vector.Type, keys []string) *vector.Vector {
	return DecodeInto(new(vector.Vector), t, keys)
}

// DecodeInto is Decode that may reuse the memory of v.
func DecodeInto(v *vector.Vector, t *vector.Type, keys []string) *vector.Vector {
	storage := t.Storage()
	if storage == vector.Nested {
		v = emptyVector(t)
	}
	v.Reset(t, len(keys))
	switch storage {
	case vector.Ints:
		decodeEach(v, v.Ints, keys, decodeInt)
	case vector.Strings:
		decodeEach(v, v.Strings, keys, decodeString)
	default:
		v.Reset(t, 0)
		for i, key := range keys {
			keys[i] = decodeRow(v, key)
		}
	}
	return v
}

func decodeEach[T any](v *vector.Vector, values []T, keys []string, decode func(string) (T, string)) {
	for i, key := range keys {
		if key[0] != nullMark {
			values[i], keys[i] = decode(key)
			continue
		}
		if len(v.Nulls) == 0 {
			v.Nulls = append(v.Nulls, make([]bool, v.Len)...)
		}
		var zero T
		values[i], keys[i], v.Nulls[i] = zero, key[1:], true
	}
}

// DecodeValue returns the value of a flat type that a key starts with, and the rest of the key.
func DecodeValue(t *vector.Type, key string, descending bool) (vector.Value, string) {
	spelling := []byte(key)
	if descending {
		invert(spelling)
	}
	rest := []string{string(spelling)}
	value := Decode(t, rest).Value(0)
	return value, key[len(key)-len(rest[0]):]
}

func emptyVector(t *vector.Type) *vector.Vector {
	v := &vector.Vector{Type: t}
	for _, field := range t.Fields {
		v.Children = append(v.Children, emptyVector(field.Type))
	}
	if t.Kind == vector.List || t.Kind == vector.Map {
		v.Offsets = []int32{0}
	}
	return v
}

// decodeRow appends a row to v and returns the rest of the key.
func decodeRow(v *vector.Vector, key string) string {
	null := key[0] == nullMark
	if null && len(v.Nulls) == 0 {
		v.Nulls = make([]bool, v.Len)
	}
	if null || len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, null)
	}
	v.Len++
	storage := v.Type.Storage()
	if storage == vector.Nested {
		return decodeNested(v, key)
	}
	value, rest := vector.Value{}, key[1:]
	if !null {
		value, rest = decodeValue(storage, key)
	}
	switch storage {
	case vector.Ints:
		v.Ints = append(v.Ints, value.Int)
	case vector.Floats:
		v.Floats = append(v.Floats, value.Float)
	case vector.Wides:
		v.Wides = append(v.Wides, value.Wide)
	default:
		v.Strings = append(v.Strings, value.Text)
	}
	return rest
}

func decodeNested(v *vector.Vector, key string) string {
	mark, rest := key[:1], key[1:]
	null := mark[0] == nullMark
	if v.Type.Kind == vector.Struct {
		for _, child := range v.Children {
			if null {
				decodeRow(child, mark)
			} else {
				rest = decodeRow(child, rest)
			}
		}
		return rest
	}
	if !null {
		for rest[0] != endMark {
			for _, child := range v.Children {
				rest = decodeRow(child, rest)
			}
		}
		rest = rest[1:]
	}
	v.Offsets = append(v.Offsets, int32(v.Children[0].Len))
	return rest
}

var unescaper = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01")

func decodeValue(storage vector.Storage, key string) (value vector.Value, rest string) {
	switch storage {
	case vector.Ints:
		value.Int, rest = decodeInt(key)
	case vector.Floats:
		value.Float, rest = RankedFloat(int64(Word(key, 1)^signBit)), key[1+WordSize:]
	case vector.Wides:
		value.Wide.Hi, rest = decodeInt(key)
		value.Wide.Lo, rest = Word(rest, 0), rest[WordSize:]
	default:
		value.Text, rest = decodeString(key)
	}
	return value, rest
}

func decodeString(key string) (text, rest string) {
	if end := 1 + findMark(key[1:]); key[end] == endMark {
		return key[1:end], key[end+1:]
	}
	end := strings.IndexByte(key, endMark)
	return unescaper.Replace(key[1:end]), key[end+1:]
}

func decodeInt(key string) (int64, string) {
	n := int64(^int8(key[0]) >> 7)
	size := int(key[0]^byte(n)) - integerMark
	if size > 0 && len(key) > WordSize {
		spare := uint(64-8*size) % 64
		return int64((binary.BigEndian.Uint64([]byte(key[1:1+WordSize]))^uint64(n))>>spare) ^ n, key[1+size:]
	}
	for i := range size {
		n = n<<8 | int64(key[1+i])
	}
	return n, key[1+size:]
}
