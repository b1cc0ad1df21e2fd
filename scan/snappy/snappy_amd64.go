package snappy

import "golang.org/x/sys/cpu"

var hasAssembly = cpu.X86.HasAVX2

// decodeShort decodes until so many bytes are written, the margin of the source is reached,
// or an element is not short or is damaged. At least one element is left.
//
//go:noescape
func decodeShort(b *block, until int, tags *tagTable)

// stride moves each place over pace elements, or up to a long literal. src has that many
// after every place.
//
//go:noescape
func stride(at *[scouts]place, src *byte, tags *tagTable)
