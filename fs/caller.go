//go:build linux

package fs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"prunefs/views/spool"
)

// caller is the thread that made a call. Its methods ask /proc each time, and return zero
// values for what cannot be read there.
type caller struct {
	fuse.Owner
	thread uint32 // 0 outside the daemon's PID namespace: fuse_get_req
	proc   string // where /proc is, or "" if it cannot be used
}

// usableProc returns "/proc", or "" if that shows another PID namespace than the daemon's.
// The numbers in the kernel's calls would then name the wrong processes there.
func usableProc() string {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return ""
	}
	return "/proc"
}

// path returns the name of one of the thread's files in /proc, or "" if it has none.
func (c caller) path(name string) string {
	if c.thread == 0 || c.proc == "" {
		return ""
	}
	return c.proc + "/" + strconv.FormatUint(uint64(c.thread), 10) + "/" + name
}

func (c caller) read(name string) string {
	content, _ := os.ReadFile(c.path(name))
	return string(content)
}

// linkedName returns the last name in the path that a link in /proc stands for.
func (c caller) linkedName(link string) string {
	target, _ := os.Readlink(c.path(link))
	_, name := filepath.Split(strings.TrimSuffix(target, " (deleted)"))
	return name
}

// executable returns the name of the program's file. Only root and its own user may read that.
func (c caller) executable() string { return c.linkedName("exe") }

// fileVersion identifies the content of a file.
type fileVersion struct {
	device, inode uint64
	modified      syscall.Timespec
}

// linkedExecutable reports whether the program's file has several hard links, and which file it is.
func (c caller) linkedExecutable() (_ fileVersion, linked bool) {
	var stat syscall.Stat_t
	err := syscall.Stat(c.path("exe"), &stat)
	return fileVersion{stat.Dev, stat.Ino, stat.Mtim}, err == nil && stat.Nlink > 1
}

// isGNU reports whether the program's file has the notice that GNU's programs print for --version.
func (c caller) isGNU() bool { return strings.Contains(c.read("exe"), "Free Software Foundation") }

// hasGawkExtension reports whether the caller has loaded a library from gawk's folder.
func (c caller) hasGawkExtension() bool { return strings.Contains(c.read("maps"), "/gawk/") }

// standardInput returns the name of the file that the caller has as descriptor 0.
func (c caller) standardInput() string { return c.linkedName("fd/0") }

func (c caller) threadName() string { return strings.TrimSuffix(c.read("comm"), "\n") }

// processName returns the name of the main thread. Programs rename their other threads.
func (c caller) processName() string {
	return strings.TrimSuffix(c.read("task/"+strconv.Itoa(c.process())+"/comm"), "\n")
}

// invokedAs returns the last name in argv[0], without the dash that marks a login shell.
func (c caller) invokedAs() string {
	first, _, _ := strings.Cut(c.read("cmdline"), "\x00")
	return strings.TrimPrefix(filepath.Base(first), "-")
}

// process returns the id of the process that the thread belongs to.
func (c caller) process() int {
	id, _ := strconv.Atoi(statusField(c.read("status"), "Tgid"))
	return id
}

func (c caller) inGroup(gid uint32) bool {
	return c.Gid == gid || slices.Contains(strings.Fields(statusField(c.read("status"), "Groups")), strconv.FormatUint(uint64(gid), 10))
}

// describe says who the caller is, for the log and for status.
func (c caller) describe() spool.Caller {
	program := c.executable()
	if program == "" {
		program = c.processName()
	}
	return spool.Caller{UID: c.Uid, PID: c.process(), Program: program}
}

// statusField returns the value on one line of a status file.
func statusField(status, name string) string {
	_, rest, _ := strings.Cut(status, "\n"+name+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// fate is what its pending signals mean for a caller.
type fate uint8

const (
	goesOn   fate = iota // it has none, or only harmless ones
	stopping             // it is told to stop, or has ended
	unseen               // its signals cannot be read
)

// Sets of signals, as /proc shows them.
const (
	// stopRequests ask a program to end, even if it handles them.
	stopRequests = 1<<(syscall.SIGINT-1) | 1<<(syscall.SIGTERM-1) | 1<<(syscall.SIGHUP-1) | 1<<(syscall.SIGQUIT-1)
	// survivable signals do not end a program that has no handler for them.
	survivable = 1<<(syscall.SIGCHLD-1) | 1<<(syscall.SIGURG-1) | 1<<(syscall.SIGWINCH-1) | 1<<(syscall.SIGCONT-1) |
		1<<(syscall.SIGSTOP-1) | 1<<(syscall.SIGTSTP-1) | 1<<(syscall.SIGTTIN-1) | 1<<(syscall.SIGTTOU-1)
)

func (c caller) fate() fate {
	status := c.read("status")
	if status == "" {
		if c.thread != 0 && errors.Is(syscall.Kill(int(c.thread), 0), syscall.ESRCH) {
			return stopping
		}
		return unseen // in another PID namespace, or hidden by hidepid
	}
	signals := func(name string) uint64 {
		set, _ := strconv.ParseUint(statusField(status, name), 16, 64)
		return set
	}
	pending := (signals("SigPnd") | signals("ShdPnd")) &^ signals("SigBlk") &^ signals("SigIgn")
	fatal := ^(signals("SigCgt") | survivable)
	if pending&(stopRequests|fatal) != 0 || strings.HasPrefix(statusField(status, "State"), "Z") {
		return stopping
	}
	return goesOn
}
