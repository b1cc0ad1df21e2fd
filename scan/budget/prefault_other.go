//go:build !linux

package budget

// prefault does nothing, since only Linux can map a range of pages in one call.
func prefault(b []byte) []byte { return b }

func adviseHugePages(_, _ uintptr, _ bool) {}
