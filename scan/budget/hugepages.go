package budget

import (
	"runtime/debug"
	"sync"
	"time"
	"unsafe"
)

// hugeHeap is the addresses at the start of the heap, which are mapped in pages of 2 MiB while there
// is work and such pages come quickly.
var hugeHeap hugeRegion

type hugeRegion struct {
	mu          sync.Mutex
	start, size uintptr
	advised     bool
	// delay is how much longer fresh memory has lately taken than it would in small pages.
	delay time.Duration
}

// Huge pages can be many times slower than small ones. The kernel may first have to make room for
// each, and a virtual machine may have handed the free ones back to its host. One such page takes
// some milliseconds, and the next is then nearly always slow too.
const (
	smallPagesPerMiB = 700 * time.Microsecond // generously
	longestDelay     = 2 * time.Millisecond
)

// UseHugePages asks that the next size bytes of the heap be mapped in pages of 2 MiB. That makes a
// short scan up to a fifth faster, since fresh memory otherwise takes a fault for each 4 KiB.
// It is called once, before any work starts.
//
// Go has no setting for this. So it allocates that much, touches none of it, and frees it. The
// advice stays with the addresses, which Go hands out again before any others.
func UseHugePages(size int) {
	hugeHeap.start, hugeHeap.size = uintptr(unsafe.Pointer(unsafe.SliceData(make([]byte, size)))), uintptr(size)
	hugeHeap.advise(true)
	debug.FreeOSMemory()
}

// RestHugePages takes that advice back until more memory is needed. The kernel would otherwise
// slowly fill in the pages that an idle process has given back, to make huge ones of them.
func RestHugePages() { hugeHeap.rest() }

func (r *hugeRegion) rest() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.delay = 0
	r.advise(false)
}

// noteFresh is told how long some fresh memory took to map. It ends a rest, or turns to small pages
// until the next one.
func (r *hugeRegion) noteFresh(bytes int, took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.advised {
		r.delay = max(r.delay+took-smallPagesPerMiB*time.Duration(bytes)>>20, 0)
	}
	r.advise(r.delay <= longestDelay)
}

func (r *hugeRegion) advise(huge bool) {
	if r.advised != huge && r.size > 0 {
		adviseHugePages(r.start, r.size, huge)
	}
	r.advised = huge
}
