//go:build !linux

package local

// nativeSystem is that of macOS, whose file systems usually ignore case.
func nativeSystem() system { return system{ignoresCase: true} }
