package scan

import (
	"prunefs/metacache"
	"prunefs/scan/budget"
)

// Env is what all the scans of one mount share.
type Env struct {
	Budget   *budget.Budget
	Cache    *metacache.Cache
	SpillDir string
	MaxScan  int64 // the most bytes that one view may read, or 0 for no limit
}

// remoteParallelism is how many remote reads are started at once, to hide their latency.
const remoteParallelism = 48

// Parallelism returns how many jobs on local or remote files to keep under way.
func (e *Env) Parallelism(remote bool) int {
	if remote {
		return max(remoteParallelism, e.Budget.Threads+1)
	}
	return e.Budget.Threads + 1
}
