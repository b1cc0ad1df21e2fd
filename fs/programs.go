//go:build linux

package fs

import (
	"path/filepath"
	"slices"
	"sync"
)

// knownPrograms lists the programs of each role. A streamer joins only with a test of
// each thing that its role claims. A program that copies by the size that it was told
// before it opened the file, as rclone and sftp-server do, must never be a looker.
func knownPrograms() map[role][]string {
	return map[role][]string{
		roleStreamer:    {"head", "mawk", "wc", "tr", "sha256sum"},
		roleSizeIgnorer: {"cat", "grep", "sed", "cut", "uniq", "paste", "nl", "md5sum"},
		roleAwk:         {"awk", "gawk"},
		roleShell:       {"sh", "bash", "dash", "zsh", "fish"},
		roleLooker: {
			"ls", "dir", "vdir", "eza", "exa", "lsd", "tree", "find", "fd", "fdfind", "du", "ncdu", "make",
			"gio", "mc", "nautilus", "dolphin", "thunar", "Thunar", "nemo", "caja", "pcmanfm",
		},
	}
}

// readsSmallBlocks reports whether a streamer reads a few KiB at a time, whatever size stat suggests.
// So does head, but it seldom reads much, and wants its first rows soonest.
func readsSmallBlocks(c caller) bool {
	return slices.Contains([]string{"mawk", "sed", "cut", "uniq", "paste", "nl", "wc", "md5sum", "sha256sum"}, c.executable())
}

// programs gives callers their roles.
type programs struct {
	builtIn map[string]role
	added   map[string]role // by the user
	gnu     *sync.Map       // what isGNU said, by fileVersion
}

func newPrograms(options Options) programs {
	p := programs{builtIn: map[string]role{}, added: map[string]role{}, gnu: new(sync.Map)}
	for role, names := range knownPrograms() {
		for _, name := range names {
			p.builtIn[name] = role
		}
	}
	for _, name := range options.Streamers {
		p.added[filepath.Base(name)] = roleSizeIgnorer
	}
	for _, name := range options.Listers {
		p.added[filepath.Base(name)] = roleLooker
	}
	return p
}

// roleOf goes by the caller's executable, since any script may be called "find".
func (p programs) roleOf(c caller) role {
	executable := c.executable()
	if role, ok := p.addedRole(c, executable); ok {
		return role
	}
	switch executable {
	case "", "busybox", "toybox", "coreutils":
		return p.roleByName(c)
	}
	role := p.builtIn[executable]
	if p.mayBeMultiCall(c, role) {
		return p.roleByName(c)
	}
	if role == roleAwk && c.hasGawkExtension() { // filefuncs and readfile go by the size of the input too
		return roleOther
	}
	return role
}

// mayBeMultiCall reports whether an executable, whose name gives it a role, may be busybox under
// the name of an applet. Hard links suggest that, but Nix and OSTree link ordinary programs
// too, so a streamer that is GNU's keeps its role.
func (p programs) mayBeMultiCall(c caller, byName role) bool {
	file, linked := c.linkedExecutable()
	if !linked || policy[byName].read != readAsProduced {
		return linked
	}
	gnu, known := p.gnu.Load(file)
	if !known {
		gnu = c.isGNU()
		p.gnu.Store(file, gnu)
	}
	return !gnu.(bool)
}

// addedRole looks in the user's lists, which may name an executable or a script.
func (p programs) addedRole(c caller, executable string) (role, bool) {
	if role, ok := p.added[executable]; ok || len(p.added) == 0 {
		return role, ok
	}
	const longestName = 15 // the kernel keeps no more: TASK_COMM_LEN
	running := c.threadName()
	for name, role := range p.added {
		if name[:min(len(name), longestName)] == running {
			return role, true
		}
	}
	return roleOther, false
}

// roleByName is for a caller whose executable cannot be read, or holds many programs.
// Its name says less, so it earns a role only where every program of that name behaves alike.
func (p programs) roleByName(c caller) role {
	name := c.processName()
	role := p.builtIn[name]
	switch {
	case name == "sh" || name == "ash":
		role = roleMultiCallShell
	case name != "cat" && name != "head" && role != roleLooker && role != roleShell:
		return roleOther
	}
	if c.invokedAs() != name { // a script has its own name, but its interpreter's argv[0]
		return roleOther
	}
	return role
}
