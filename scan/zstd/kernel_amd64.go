package zstd

import "golang.org/x/sys/cpu"

func hasKernel() bool { return cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 }

func (s *sequences) run(count int) bool { return count == 0 || runAVX2(s, count) }

// runAVX2 carries out at least one sequence, and checks every bound.
//
//go:noescape
func runAVX2(s *sequences, count int) bool

// decodeLanes adds literals to all the lanes, which have so many written, and returns how many they
// then have. It stops once a position is below its limit, or they have the most.
//
//go:noescape
func decodeLanes(h *huffman, source *byte, written, most int) int
