//go:build !amd64

package gzip

func hasKernel() bool { return false }

func decodeSymbols(*stream, *tables) bool { return false }
