package fs

import (
	"context"

	"prunefs/views"
	"prunefs/views/spool"
)

// Tree is what a mount shows. What Lookup and List answer may change at any time, and
// shows in the very next call on the mount. Spool must always return the same spool.
type Tree interface {
	Lookup(ctx context.Context, path []string) (views.Entry, error)
	List(ctx context.Context, path []string) ([]views.Entry, error)
	Spool() *spool.Spool
}

// Options says how a tree is mounted. The zero value is a private mount.
type Options struct {
	// Source is what mount and df show as the device. It defaults to "prunefs".
	Source string
	// Streamers and Listers add program names to the built-in lists.
	Streamers, Listers []string
	// ExactSizes guesses at no program: every lookup of a file waits for its true size.
	ExactSizes bool

	// AllowOther lets in other users than the one who mounts, as far as the modes allow.
	AllowOther bool
	// AllowRoot lets in root besides the user who mounts, and nobody else.
	AllowRoot bool
	// UID and GID own every file. They default to those of the daemon.
	UID, GID *uint32
	// Umask, if set, gives every file and directory the mode 0777 without its bits, as in libfuse.
	Umask *uint32
	// Context is the SELinux context of every file. It is ignored by a kernel without SELinux.
	Context string
	// AutoUnmount unmounts when the daemon ends, even if it is killed.
	AutoUnmount bool
}

// Server is a mounted tree.
type Server struct {
	done chan struct{}
}

// Wait returns once the file system has been unmounted, by anyone.
func (s *Server) Wait() { <-s.done }
