package budget

import (
	"runtime/debug"
	"sync/atomic"
	"unsafe"
)

// hugeHeap is the addresses at the start of the heap that are mapped in pages of 2 MiB while there is work.
var hugeHeap struct {
	start, size uintptr
	resting     atomic.Bool
}

var hugePagesAvoided bool

// AvoidHugePages stops GrowArray asking for pages of 2 MiB. The advice outlasts an array, and
// makes memory resident that Go counts as given back. It is called before any work starts.
func AvoidHugePages() { hugePagesAvoided = true }

// UseHugePages asks that the next size bytes of the heap be mapped in pages of 2 MiB. That makes a
// short scan about a tenth faster, since fresh memory otherwise takes a fault for each 4 KiB.
// It is called once, before any work starts.
//
// Go has no setting for this. So it allocates that much, touches none of it, and frees it. The
// advice stays with the addresses, which Go hands out again before any others.
func UseHugePages(size int) {
	hugeHeap.start, hugeHeap.size = uintptr(unsafe.Pointer(unsafe.SliceData(make([]byte, size)))), uintptr(size)
	adviseHugePages(hugeHeap.start, hugeHeap.size, true)
	debug.FreeOSMemory()
}

// RestHugePages takes that advice back until more memory is needed. The kernel would otherwise
// slowly fill in the pages that an idle process has given back, to make huge ones of them.
func RestHugePages() {
	hugeHeap.resting.Store(true)
	adviseHugePages(hugeHeap.start, hugeHeap.size, false)
}

func wakeHugePages() {
	if hugeHeap.resting.CompareAndSwap(true, false) {
		adviseHugePages(hugeHeap.start, hugeHeap.size, true)
	}
}
