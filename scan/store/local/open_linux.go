package local

import "golang.org/x/sys/unix"

// nativeSystem can have the kernel refuse links, which spares a call for each element of a path.
func nativeSystem() system {
	return system{
		openWithoutLinks: func(path string, flags int) (int, error) {
			return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS})
		},
		statOnly: unix.O_PATH,
	}
}
