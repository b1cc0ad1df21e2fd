// Package fs turns the kernel's FUSE calls into calls on a views.Tree. It works on Linux only.
//
// A directory is only a path, resolved afresh whenever it is asked about. A file is
// one version of one view: when its source changes, its name leads to a new inode,
// and handles on the old one finish on the old version or fail.
//
// The hard part is that a file's size is unknown until the file has been produced,
// while programs trust stat and some ignore a failed read. Waiting for the whole file
// is always right, but would make head and ls -l as slow as a full export. So three
// questions are answered apart:
//
//	Who is asking?                  caller.go and programs.go give a caller a role.
//	What may that role see?         policy.go is the table.
//	What has the kernel been told?  ledger.go keeps guessed sizes from reaching others.
//
// stat.go and file.go put the three together for GETATTR, OPEN and READ. request.go
// says which signals end a wait.
//
// Comments name the kernel function behind each fact that we rely on. Those that start
// with fuse_ are in Linux's fs/fuse.
//
// The package uses go-fuse's raw interface because paths are unbounded, so we must be
// the ones to keep the inode table small.
package fs
