package fs

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// habits is what is known of how a program uses files. Nothing is assumed of others.
type habits uint8

const (
	// streams: it calls stat, but reads to the end whatever the size.
	streams habits = 1 << iota
	// lists: it calls stat without reading.
	lists
	// readsOn: it does not take a short read for the end of the file.
	readsOn
)

// A program joins these lists only with tests, here and in integration/clients_test.go.
var (
	streamers = []string{"cat", "grep", "awk", "gawk", "sed", "cut", "uniq", "paste", "nl", "md5sum", "sh", "bash", "dash"}
	listers   = []string{"ls", "find", "du", "tree", "make"}
	// head calls stat only when it needs the answer.
	otherReaders = []string{"head"}
)

// programs recognises callers.
type programs struct {
	builtIn map[string]habits
	added   map[string]habits
}

func newPrograms(options Options) programs {
	p := programs{map[string]habits{}, map[string]habits{}}
	enter := func(table map[string]habits, names []string, h habits) {
		for _, name := range names {
			table[filepath.Base(name)] = h
		}
	}
	enter(p.builtIn, streamers, streams|readsOn)
	enter(p.builtIn, listers, lists)
	enter(p.builtIn, otherReaders, readsOn)
	enter(p.added, options.Streamers, streams|readsOn)
	enter(p.added, options.Listers, lists)
	return p
}

// of returns the habits of the program that a thread runs. The built-in lists go by the
// executable, since any script may be called "find". A user's may also name a script.
func (p programs) of(pid uint32) habits {
	executable, err := os.Readlink(procFile(pid, "exe"))
	if err == nil {
		executable = filepath.Base(strings.TrimSuffix(executable, " (deleted)"))
	}
	if len(p.added) > 0 {
		if h, ok := p.added[executable]; ok {
			return h
		}
		if h, ok := p.addedCommand(pid); ok {
			return h
		}
	}
	return p.builtIn[executable]
}

func (p programs) addedCommand(pid uint32) (habits, bool) {
	const longestCommand = 15 // the kernel keeps no more
	command, err := os.ReadFile(procFile(pid, "comm"))
	if err != nil {
		return 0, false
	}
	for name, h := range p.added {
		if name[:min(len(name), longestCommand)]+"\n" == string(command) {
			return h, true
		}
	}
	return 0, false
}

func procFile(pid uint32, name string) string {
	return "/proc/" + strconv.FormatUint(uint64(pid), 10) + "/" + name
}
