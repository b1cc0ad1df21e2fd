//go:build !linux

package budget

// prefault does nothing, since only Linux can map a range of pages in one call.
func prefault([]byte) {}

func adviseHugePages(_, _ uintptr, _ bool) {}
