//go:build !linux

package fs

import "errors"

// Mount fails, because the file system relies on how Linux's FUSE behaves.
func Mount(Tree, string, Options) (*Server, error) {
	return nil, errors.New(`mounting needs Linux; use "prunefs serve", which gives the same tree over HTTP`)
}
