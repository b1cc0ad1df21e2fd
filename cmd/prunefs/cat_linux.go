package main

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// widenPipe enlarges standard output if it is a pipe. That holds 64 KiB by default, which
// costs a context switch for each.
func widenPipe() {
	_, _ = unix.FcntlInt(uintptr(syscall.Stdout), unix.F_SETPIPE_SZ, 1<<20) // other files refuse
}
