//go:build !linux

package spill

// unnamedFlag is zero, since only Linux can create a file without a name.
const unnamedFlag = 0
