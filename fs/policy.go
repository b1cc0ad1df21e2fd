//go:build linux

package fs

// role is a kind of program, by how it treats a file's size and a failed read.
type role uint8

const (
	// roleOther is any program that we do not know, or cannot identify. It may trust a
	// size, take a short read for the end of the file, or ignore a failed read.
	roleOther role = iota
	// roleStreamer reads to the end, accepts short reads and exits non-zero after a failed
	// one. If it asks for the size, it needs it.
	roleStreamer
	// roleSizeIgnorer is a streamer that calls stat, but makes no use of the size.
	roleSizeIgnorer
	// roleAwk ignores the size of its input. It is not trusted with that of any other file.
	roleAwk
	// roleLooker shows or compares what stat says. If it reads a file, it does not go by that.
	roleLooker
	// roleShell is a looker that also opens files for other programs. Its own "read" takes
	// a failure for the end of the file.
	roleShell
	// roleMultiCallShell may be busybox's, which runs programs such as tar in its own process.
	roleMultiCallShell
)

// rules says what a role gets from a file whose size is not known yet. Once it is, every
// role gets an ordinary file.
type rules struct {
	open      openRule
	read      readRule // a descriptor can be passed on, so this is judged for each read
	stat      statRule // if the caller's process does not have the file open
	statInUse statRule // if it has
}

type openRule uint8

const (
	openWhenFinished openRule = iota // so a failed scan fails the open, which no program ignores
	openAtOnce
)

type readRule uint8

const (
	readWhenFinished readRule = iota
	readFirstLine             // at once, and the rest when the file is finished
	readAsProduced            // and fewer bytes than asked for, if the rest are slow to come
)

type statRule uint8

const (
	trueSize            statRule = iota // when the file is finished
	hugeUnlessEmpty                     // hugeSize, after the first byte
	estimate                            // the source's estimate, at once
	estimateUnlessEmpty                 // the same, but "test -s" must be right
)

// policy is all that depends on a caller's role. It is never changed.
var policy = [...]rules{
	roleOther:          {openWhenFinished, readWhenFinished, trueSize, trueSize},
	roleStreamer:       {openAtOnce, readAsProduced, trueSize, trueSize},
	roleSizeIgnorer:    {openAtOnce, readAsProduced, hugeUnlessEmpty, hugeUnlessEmpty},
	roleAwk:            {openAtOnce, readAsProduced, trueSize, hugeUnlessEmpty},
	roleLooker:         {openWhenFinished, readWhenFinished, estimate, trueSize},
	roleShell:          {openAtOnce, readFirstLine, estimateUnlessEmpty, trueSize},
	roleMultiCallShell: {openAtOnce, readFirstLine, trueSize, trueSize},
}
