//go:build !amd64

package snappy

// Without the assembly its functions are never reached.
var hasAssembly = false

func decodeShort(*block, int, *tagTable) {}

func stride(*[scouts]place, *byte, *tagTable) {}
