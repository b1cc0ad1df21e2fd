package binned

import "golang.org/x/sys/cpu"

var hasKernel = cpu.X86.HasAVX2 && cpu.X86.HasBMI2

//go:noescape
func addFloats(sums *int64, stride int, groups *int32, xs *float64, n int) int

//go:noescape
func addProducts(sums *int64, stride int, groups *int32, xs *float64, n int, ys *float64) int
