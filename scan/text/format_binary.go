package text

import (
	"encoding/binary"
	"encoding/hex"
	"slices"

	"prunefs/scan/vector"
)

func appendUUID(dst []byte, id string) []byte {
	var digits [32]byte
	hex.Encode(digits[:], []byte(id[:16]))
	dst = append(binary.LittleEndian.AppendUint64(dst, binary.LittleEndian.Uint64(digits[:])), '-')
	for at := 8; at < 20; at += 4 {
		dst = appendLow(dst, uint64(binary.LittleEndian.Uint32(digits[at:]))|'-'<<32, 5)
	}
	return append(dst, digits[20:]...)
}

func (s Style) binaryAppender() Appender {
	if s.drain == nil {
		return func(dst []byte, v *vector.Vector, i int) []byte { return appendBinary(dst, v.Strings[i]) }
	}
	return func(dst []byte, v *vector.Vector, i int) []byte {
		for piece := range cut(v.Strings[i]) {
			dst = s.drain.ifFull(appendBinary(dst, piece))
		}
		return dst
	}
}

const hexDigits = "0123456789ABCDEF"

// byteTexts has each byte as itself or as \xHH. A branch between those could not be predicted.
var byteTexts = func() (texts [256]struct{ text, size uint32 }) {
	for b := range texts {
		texts[b].text, texts[b].size = uint32(b), 1
		if b < ' ' || b > '~' || b == '\\' {
			texts[b].text, texts[b].size = binary.LittleEndian.Uint32([]byte{'\\', 'x', hexDigits[b>>4], hexDigits[b&15]}), 4
		}
	}
	return texts
}()

func appendBinary(dst []byte, data string) []byte {
	for len(data) > 0 { // in pieces, so that printable bytes never take four times their room
		piece := data[:min(len(data), 256)]
		at := len(dst)
		dst, data = slices.Grow(dst, 4*len(piece))[:at+4*len(piece)], data[len(piece):]
		for _, b := range []byte(piece) {
			binary.LittleEndian.PutUint32(dst[at:at+4], byteTexts[b].text)
			at += int(byteTexts[b].size)
		}
		dst = dst[:at]
	}
	return dst
}
