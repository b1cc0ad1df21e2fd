package delta

import (
	"cmp"
	"context"
	"slices"

	"prunefs/scan/budget"
	"prunefs/scan/parallel"
	"prunefs/scan/table"
)

// entry is a row of a block.
type entry struct{ block, row int32 }

// fileSet is the live files of a version. It never changes.
type fileSet struct {
	blocks []*block
	files  []entry // in row order
}

// apply returns the set after the actions in blocks, which are newer than its own.
func (s fileSet) apply(ctx context.Context, b *budget.Budget, blocks []*block) (fileSet, error) {
	if len(blocks) == 0 {
		return s, nil
	}
	next := fileSet{blocks: slices.Concat(s.blocks, blocks)}
	actions, err := next.reconcile(ctx, b, len(s.blocks))
	if err != nil {
		return fileSet{}, err
	}
	next.files = slices.DeleteFunc(next.merge(s.files, actions), next.isRemove)
	next.repack()
	return next, nil
}

// reconcile returns the newest action on each file in the blocks from first on.
// Sorting puts the actions on one file side by side, so one merge sort both
// reconciles them and orders the files.
func (s *fileSet) reconcile(ctx context.Context, b *budget.Budget, first int) ([]entry, error) {
	runs, err := compute(ctx, b, len(s.blocks)-first, func(i int) []entry { return s.sortBlock(first + i) })
	for err == nil && len(runs) > 1 {
		pairs := slices.Collect(slices.Chunk(runs, 2))
		runs, err = compute(ctx, b, len(pairs), func(i int) []entry {
			if len(pairs[i]) == 1 {
				return pairs[i][0]
			}
			return s.merge(pairs[i][0], pairs[i][1])
		})
	}
	return slices.Concat(runs...), err
}

// compute makes n runs on the mount's threads.
func compute(ctx context.Context, b *budget.Budget, n int, run func(i int) []entry) ([][]entry, error) {
	runs := make([][]entry, n)
	return runs, parallel.Each(ctx, n, b.Threads, func(ctx context.Context, i int) error {
		return b.Work(ctx, func() error {
			runs[i] = run(i)
			return nil
		})
	})
}

func (s *fileSet) name(e entry) string   { return s.blocks[e.block].names.at(e.row) }
func (s *fileSet) isRemove(e entry) bool { return s.blocks[e.block].removed[e.row] }

// compare orders actions by their key: the file's name, then its deletion vector.
func (s *fileSet) compare(a, b entry) int {
	if order := table.CompareNames(s.name(a), s.name(b)); order != 0 {
		return order
	}
	return s.blocks[a.block].deletionsOf(a.row).compare(s.blocks[b.block].deletionsOf(b.row))
}

// winner picks between two actions with one key, the second later in the log.
// Order within a commit means nothing, so there an add beats a remove.
func (s *fileSet) winner(earlier, later entry) entry {
	if s.isRemove(later) && s.blocks[earlier.block].version == s.blocks[later.block].version {
		return earlier
	}
	return later
}

// sortBlock returns the winning actions of one block, by key.
func (s *fileSet) sortBlock(block int) []entry {
	run := make([]entry, s.blocks[block].len())
	for row := range run {
		run[row] = entry{int32(block), int32(row)}
	}
	slices.SortFunc(run, func(a, b entry) int { return cmp.Or(s.compare(a, b), int(a.row-b.row)) })
	winners := run[:1]
	for _, e := range run[1:] {
		if last := &winners[len(winners)-1]; s.name(*last) == s.name(e) && s.compare(*last, e) == 0 {
			*last = s.winner(*last, e)
		} else {
			winners = append(winners, e)
		}
	}
	return winners
}

// merge joins two sorted runs, the second from later in the log.
func (s *fileSet) merge(earlier, later []entry) []entry {
	merged := make([]entry, 0, len(earlier)+len(later))
	few := len(later) < len(earlier)/32 // as in a refresh, where searching beats stepping
	for len(earlier) > 0 && len(later) > 0 {
		switch order := s.compare(earlier[0], later[0]); {
		case order < 0:
			n := 1
			if few {
				n, _ = slices.BinarySearchFunc(earlier, later[0], s.compare)
			}
			merged, earlier = append(merged, earlier[:n]...), earlier[n:]
		case order > 0:
			merged, later = append(merged, later[0]), later[1:]
		default:
			merged = append(merged, s.winner(earlier[0], later[0]))
			earlier, later = earlier[1:], later[1:]
		}
	}
	return append(append(merged, earlier...), later...)
}

// Once more than maxSmallBlocks have fewer live rows than smallBlockRows, they are
// joined: each block has a fixed cost in memory and in every scan.
const (
	smallBlockRows = 256
	maxSmallBlocks = 16
)

// repack drops the blocks that have no live row, and copies the live rows out of
// those that are mostly dead or too many, so that a set's size follows its files
// and not its history. It is the last step in making a set.
func (s *fileSet) repack() {
	live := make([][]int32, len(s.blocks)) // positions in s.files
	for i, e := range s.files {
		live[e.block] = append(live[e.block], int32(i))
	}
	small := 0
	for _, files := range live {
		if len(files) > 0 && len(files) < smallBlockRows {
			small++
		}
	}
	var kept []*block
	var moved []int32
	copies := blockBuilder{version: -1}
	for i, b := range s.blocks {
		switch files := live[i]; {
		case len(files) == 0:
		case len(files) < b.len()/2 || len(files) < smallBlockRows && small > maxSmallBlocks:
			stats := b.stats()
			for _, file := range files {
				copies.add(b.action(s.files[file].row, stats))
			}
			moved = append(moved, files...)
		default:
			for _, file := range files {
				s.files[file].block = int32(len(kept))
			}
			kept = append(kept, b)
		}
	}
	for _, b := range copies.finish() {
		for row, file := range moved[:b.len()] {
			s.files[file] = entry{int32(len(kept)), int32(row)}
		}
		moved, kept = moved[b.len():], append(kept, b)
	}
	s.blocks = kept
}
