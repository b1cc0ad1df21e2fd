package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"

	"prunefs/scan/budget"
)

const (
	// leastHeapLimit keeps the collector from running without pause under a tiny --memory.
	leastHeapLimit = 48 << 20
	// outsideHeap is resident memory that the collector does not count, mostly the program's code.
	outsideHeap = 36 << 20
	// leastSlack is how much garbage may gather between collections, however small the heap. A budget
	// of 1 GiB allows twice that.
	leastSlack = 64 << 20
	// goLeastHeap is the heap at which Go first collects, at GOGC=100. It scales with GOGC.
	goLeastHeap = 4 << 20
	// roomyBudget is the least that has room for spare memory, and for huge pages. Those add
	// 10 to 25 MiB that nothing uses.
	roomyBudget = 512 << 20

	idleInterval = 2 * time.Second
)

// limitMemory tunes the collector for a budget of so many bytes. The budget counts
// what is in use; up to a fifth more is for garbage, which with the program's own code
// keeps resident memory within 1.5 times the budget. GOMEMLIMIT and GOGC win.
func limitMemory(size int64) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(min(size+size/5, size+size/2-outsideHeap), leastHeapLimit))
	}
	if os.Getenv("GOGC") == "" {
		keepHeapSlack(uint64(min(max(size/8, leastSlack), 2*leastSlack)))
	}
}

// useHugePages is for a daemon with a budget of so many bytes.
func useHugePages(size int64) {
	const hugeHeap = 256 << 20
	if size >= roomyBudget {
		budget.UseHugePages(hugeHeap)
	}
}

// keepSpareMemory is for an idle daemon with a budget of so many bytes.
func keepSpareMemory(size int64) {
	const spare = 32 << 20
	if size >= roomyBudget {
		budget.KeepSpareMemory(spare)
	}
}

// keepHeapSlack sets GOGC so that the heap may grow by a quarter or by slack, whichever
// is more, and runs again after each collection. By default a short query on a heap
// of 4 MiB would collect many times, and lose its pooled buffers each time. A large
// heap is mostly buffers, which cost the collector little, so it need not double.
func keepHeapSlack(slack uint64) {
	live := max(readMetric("/gc/heap/live:bytes"), goLeastHeap)
	debug.SetGCPercent(int(max(100*slack/live, 25)))
	runtime.AddCleanup(new(*byte), keepHeapSlack, slack)
}

// collectSlowGarbage keeps a long scan from growing. Its garbage comes slowly, but would in
// time fill all the slack. A collection each second costs little, so long as it has not much
// more to look through than it may free.
func collectSlowGarbage(ctx context.Context) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	var cycles, allocated uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if readMetric("/gc/cycles/total:gc-cycles") == cycles {
			if readMetric("/gc/heap/allocs:bytes")-allocated < readMetric("/gc/scan/total:bytes")/2 {
				continue
			}
			runtime.GC()
		}
		cycles, allocated = readMetric("/gc/cycles/total:gc-cycles"), readMetric("/gc/heap/allocs:bytes")
	}
}

// releaseMemoryWhenIdle gives free memory, but for the spare, back to the system after each spell
// of work. The runtime alone would take minutes, as an idle program never collects. It does so
// again at doubling intervals, because results that are kept for a while expire later.
func releaseMemoryWhenIdle(ctx context.Context, size int64) {
	const lastRelease = 128 // intervals after the work, when every result has expired
	ticker := time.NewTicker(idleInterval)
	defer ticker.Stop()
	var allocatedAtRelease uint64
	idle := lastRelease
	for before := cpuTime(); ; before = cpuTime() {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if cpuTime()-before >= idleInterval/50 {
			continue
		}
		allocated := readMetric("/gc/heap/allocs:bytes")
		idle++
		if allocated-allocatedAtRelease > goLeastHeap {
			idle = 1
		}
		if idle <= lastRelease && idle&(idle-1) == 0 {
			runtime.GC() // pools let go only of what outlasts a collection unused
			runtime.GC()
			keepSpareMemory(size)
			budget.RestHugePages()
			debug.FreeOSMemory()
			allocatedAtRelease = allocated
		}
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func readMetric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
