// Package simdtest helps to test assembly, which checks no bounds.
package simdtest

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// Fenced returns whole pages of memory that have an unreadable page on each side.
func Fenced(t testing.TB, size int) []byte {
	fence := os.Getpagesize()
	size = (size + fence - 1) / fence * fence
	memory, err := unix.Mmap(-1, 0, size+2*fence, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err == nil {
		t.Cleanup(func() { _ = unix.Munmap(memory) })
		err = unix.Mprotect(memory[fence:fence+size], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	return memory[fence : fence+size : fence+size]
}
