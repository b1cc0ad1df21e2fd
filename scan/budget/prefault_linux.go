package budget

import "golang.org/x/sys/unix"

// prefault has the kernel map all of b in one call, which costs a third less than a
// fault for each page. It changes no byte, so a kernel that refuses does no harm.
func prefault(b []byte) {
	if len(b) > 32<<10 { // Go starts allocations of this size on a page boundary
		_ = unix.Madvise(b, unix.MADV_POPULATE_WRITE)
	}
}

// adviseHugePages says whether some addresses should be mapped in pages of 2 MiB, which are cheaper
// to fault in and to look up. A kernel that refuses does no harm.
func adviseHugePages(start, size uintptr, wanted bool) {
	advice := uintptr(unix.MADV_NOHUGEPAGE)
	if wanted {
		advice = unix.MADV_HUGEPAGE
	}
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, size, advice)
}
