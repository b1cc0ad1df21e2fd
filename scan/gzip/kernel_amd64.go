package gzip

import "golang.org/x/sys/cpu"

func hasKernel() bool { return cpu.X86.HasAVX2 && cpu.X86.HasBMI2 }

// decodeSymbols decodes a block's literals and matches up to its end, and checks every bound.
//
//go:noescape
func decodeSymbols(s *stream, t *tables) bool
