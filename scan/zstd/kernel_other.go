//go:build !amd64

package zstd

func hasKernel() bool { return false }

func (*sequences) run(int) bool { return false }

func decodeLanes(_ *huffman, _ *byte, _, most int) int { return most }
