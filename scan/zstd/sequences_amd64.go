package zstd

import "golang.org/x/sys/cpu"

func hasKernel() bool { return cpu.X86.HasAVX2 && cpu.X86.HasBMI2 }

func (s *sequences) run(count int) bool { return count == 0 || runAVX2(s, count) }

// runAVX2 carries out at least one sequence, and checks every bound.
//
//go:noescape
func runAVX2(s *sequences, count int) bool
