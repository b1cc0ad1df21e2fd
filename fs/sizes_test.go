//go:build linux

package fs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"prunefs/integration/harness"
)

// forEachProgram runs a subtest for each script, if the program that it is named after is there.
func forEachProgram(t *testing.T, scripts map[string]string, test func(t *testing.T, s synthetic, script string)) {
	s := mountSynthetic(t)
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			program, _, _ := strings.Cut(name, " ")
			harness.Need(t, program)
			s.t = t
			test(t, s, script)
		})
	}
}

// Any scan of "closed" would wait for ever.
func TestLookersGetAnEstimateAndStartNoScan(t *testing.T) {
	forEachProgram(t, map[string]string{
		"ls":   "ls -l mnt/d | awk '/closed/ {print $5}'",
		"find": "find mnt/d -empty; find mnt/d -name closed -printf '%s\\n'",
		"du":   "test $(du mnt/d/closed | cut -f1) = 0; du -b mnt/d/closed | cut -f1",
		"tree": "tree -s mnt/d | grep closed | tr -dc '0-9\\n'",
		"make": `printf 'out: mnt/d/closed\n\t@echo 1234\n' | make -sf -`,
		"gio":  "gio list -l mnt/d | awk '/closed/ {print $2}'",
		"zsh":  "zsh -fc 'zmodload zsh/stat; zstat +size mnt/d/closed'",
		"fish": "fish -Nc 'test -s mnt/d/closed && echo 1234'",
		"bash": "test -s mnt/d/closed && echo 1234",
		"dash": "dash -c 'test -s mnt/d/closed && echo 1234'",
	}, func(t *testing.T, s synthetic, script string) {
		expect(t, script, s.shell(script), fmt.Sprintln(estimatedSize))
	})
}

func TestLookersGetTheTruthOnceItIsKnownOrCheap(t *testing.T) {
	s := mountSynthetic(t)
	got := s.shell("for name in cheap slow 5; do find mnt/d/$name -printf '%s '; done; stat mnt/d/5 >/dev/null; du -b mnt/d/5 | cut -f1")
	expect(t, "find", got, fmt.Sprintln(3*lineLength, estimatedSize, estimatedSize, 5*lineLength))
	s.awaitScan(false)
}

func TestAnEmptyFileIsEmptyForShells(t *testing.T) {
	s := mountSynthetic(t)
	expect(t, "test -s", s.shell("test -s mnt/d/0 || echo empty; test -s mnt/d/gated && echo full"), "empty\nfull\n")
}

func TestStreamersGetTheFirstLineBeforeTheScanEnds(t *testing.T) {
	harness.Need(t, "stdbuf")
	forEachProgram(t, map[string]string{
		"cat": "cat", "head": "head -1", "grep": "grep -m1 0", "gawk": "gawk '{print; exit}'", "sed": "sed q",
		"gawk from a redirection": `dash -c 'gawk "{print; exit}" <$0; true'`,
		"cut":                     "stdbuf -oL cut -c1-", "paste": "stdbuf -oL paste", "nl": "stdbuf -oL nl -bn -s '' -w1",
		"bash":       `bash -c 'test -s $0 && read -r l <$0 && echo $l'`,
		"dash":       `dash -c 'test -s $0 && read -r l <$0 && echo $l'`,
		"zsh":        `zsh -fc 'test -s $0 && read -r l <$0 && echo $l'`,
		"fish":       `fish -Nc 'read l <$argv[1] && echo $l'`,
		"busybox sh": `bash -c 'ln -s $(which busybox) sh; ./sh -c "read -r l <$0 && echo \$l"'`,
	}, func(t *testing.T, s synthetic, reader string) {
		script := fmt.Sprintf(`exec 3< <(exec %s mnt/d/gated); read -r line <&3; echo "$line"; kill $! 2>/dev/null || true`, reader)
		expect(t, reader, s.shell(script), string(lines(0, 1)))
	})
}

func TestShellsGetAFirstLineThatIsSlowToCome(t *testing.T) {
	forEachProgram(t, map[string]string{"bash": "bash -c", "dash": "dash -c", "zsh": "zsh -fc"}, func(t *testing.T, s synthetic, shell string) {
		script := fmt.Sprintf(`%s 'read -r l <$0 && echo $l' mnt/d%s/halting`, shell, filepath.Base(t.Name()))
		expect(t, shell, s.shell(script), string(lines(0, 1)))
	})
}

// streamerCommands has a command for each streamer, that reads the file $0 to its end.
func streamerCommands() map[string]string {
	commands := map[string]string{}
	arguments := map[string]string{"grep": "0", "awk": "1", "gawk": "1", "mawk": "1", "sed": "p", "cut": "-c1-", "head": "-n 999999", "wc": "-l", "tr": "0 1 <"}
	for role, names := range knownPrograms() {
		for _, name := range names {
			if policy[role].read == readAsProduced {
				commands[name] = fmt.Sprintf(`exec %s %s "$0"`, name, arguments[name])
			}
		}
	}
	return commands
}

func TestStreamersReadOnAfterAShortReadAndFailAfterALateFailure(t *testing.T) {
	forEachProgram(t, streamerCommands(), func(t *testing.T, s synthetic, command string) {
		folder := "d" + filepath.Base(t.Name())
		_ = os.Remove(filepath.Join(s.folder, "gate"))
		good, finishGood := s.start("bash", "-c", command, s.path(folder+"/gated"))
		bad, finishBad := s.start("bash", "-c", command, s.path(folder+"/late"))
		if !strings.Contains(command, "sha256sum") { // the C library asks for the size on its behalf
			harness.Eventually(t, "they have read the first line", func() bool { return readingAt(good, lineLength) && readingAt(bad, lineLength) })
		}
		s.openGate()
		got, err := finishGood()
		if err != nil {
			t.Error(err)
		}
		expect(t, command, got, harness.Output(t, "bash", "-c", command, s.path(folder+"/gated")))
		if _, err := finishBad(); err == nil {
			t.Error("it took a failure for the end of the file")
		}
	})
}

// readingAt reports whether a process has a file open at an offset.
func readingAt(pid, offset int) bool {
	descriptors, _ := filepath.Glob(procFile(pid, "fdinfo/*"))
	for _, descriptor := range descriptors {
		if info, _ := os.ReadFile(descriptor); strings.HasPrefix(string(info), fmt.Sprintf("pos:\t%d\n", offset)) {
			return true
		}
	}
	return false
}

func TestUsersAddScriptsToTheLists(t *testing.T) {
	harness.NeedPython(t)
	s := mountSyntheticWith(t, Options{Streamers: []string{"my-streamer"}, Listers: []string{"my-long-named-lister"}}, 0)
	python := strings.TrimSpace(harness.Python(t, "import sys; print(sys.executable)"))
	script := func(name string) string {
		path := harness.WriteFile(t, filepath.Join(s.folder, name), "#!"+python+"\nimport os, sys\nprint(os.stat(sys.argv[1]).st_size)\n")
		s.shell("chmod +x " + name)
		return path
	}
	expect(t, "an added lister", harness.Output(t, script("my-long-named-lister"), s.path("d/gated")), fmt.Sprintln(estimatedSize))
	expect(t, "an added streamer", harness.Output(t, script("my-streamer"), s.path("d/gated")), fmt.Sprintln(hugeSize))
	expect(t, "a script called find", harness.Output(t, script("find"), s.path("d/3")), fmt.Sprintln(3*lineLength))
}

func TestOtherProgramsNeverGetAShortRead(t *testing.T) {
	s := mountSynthetic(t)
	pid, finish := s.start("bash", "-c", `exec dd status=none bs=64k count=1 <"$0"`, s.path("d/gated"))
	s.awaitScan(true)
	s.awaitCall(pid, unix.SYS_READ)
	expect(t, "head meanwhile", s.shell("head -1 mnt/d/gated"), string(lines(0, 1))) // it waits as long as a short read does
	s.openGate()
	output, _ := finish()
	expect(t, "dd", output, gatedContent()[:64<<10])
}

func TestOtherProgramsGetNoByteOfAFileThatFails(t *testing.T) {
	s := mountSynthetic(t)
	s.openGate()
	expect(t, "dd", s.shell("! dd status=none if=mnt/d/late 2>/dev/null; ! dd status=none <mnt/d/late 2>/dev/null"), "")
	expect(t, "a shell's loop", s.shell(`while read -r l; do echo $l; done <mnt/d/late 2>/dev/null`), string(lines(0, 1)))
}

// The race is forced: the reader's READ of the last page, or its OPEN, is held at the gate
// while guesses reach the kernel.
func TestSendfileIsNotPaddedWhileOthersLook(t *testing.T) {
	harness.Need(t, "busybox")
	s := mountSynthetic(t)
	s.shell("ln -s $(which busybox) cat")
	for i, reader := range []string{`busybox cat "$0"`, `busybox cat <"$0"`, s.folder + `/cat "$0"`} {
		for j, looker := range []string{"true", "ls -l", "test -s", "head -c1", "grep -m1 0"} {
			name := fmt.Sprintf("d%d%d/short", i, j)
			_ = os.Remove(filepath.Join(s.folder, "gate"))
			pid, finish := s.start("bash", "-c", "exec "+reader, s.path(name))
			s.awaitScan(true)
			s.awaitCall(pid, []int{unix.SYS_OPENAT, unix.SYS_SENDFILE, unix.SYS_SENDFILE}[i])
			s.shell(looker + " mnt/" + name)
			s.openGate()
			output, _ := finish()
			expect(t, reader+" with "+looker, output, string(lines(0, shortLines)))
		}
	}
}

func TestInheritedDescriptorsSeekAndMapTruly(t *testing.T) {
	harness.NeedPython(t)
	s := mountSynthetic(t)
	const mapWithoutReadAhead = "import mmap; m = mmap.mmap(0, 0, access=mmap.ACCESS_COPY); m.madvise(mmap.MADV_RANDOM); print(m[-16:-1].decode())"
	for i, c := range []struct{ program, want string }{
		{"import os; print(os.lseek(0, 0, os.SEEK_END))", gatedSize()},
		{mapWithoutReadAhead, string(lines(gatedLines-1, gatedLines))},
	} {
		name := fmt.Sprintf("d%d/gated", i)
		_ = os.Remove(filepath.Join(s.folder, "gate"))
		// Python calls fstat on its standard input as it starts, so it gets the file later.
		_, finish := s.start("bash", "-c", `exec python3 -c "import os; os.dup2(3, 0); $1" 3<"$0"`, s.path(name), c.program)
		s.awaitScan(true)
		s.shell("test -s mnt/" + name + "; ls -l mnt/" + name)
		s.openGate()
		output, _ := finish()
		expect(t, c.program, output, c.want)
	}
}

// No stat has told the kernel the size, so it asks for pages there.
func TestAReadFarPastTheEndIsEmpty(t *testing.T) {
	s := mountSynthetic(t)
	for _, count := range []int{0, 3, gatedLines} {
		descriptor, err := syscall.Open(s.path(fmt.Sprint("d/", count)), syscall.O_CLOEXEC, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer syscall.Close(descriptor)
		buffer := make([]byte, 2<<20)
		if n, err := syscall.Pread(descriptor, buffer, 4<<20); n != 0 || err != nil {
			t.Errorf("%d lines: %d bytes, %v", count, n, err)
		}
		n, err := syscall.Pread(descriptor, buffer, 0)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, "a read from the start", string(buffer[:n]), string(lines(0, count)))
	}
}

func TestExactSizesGuessAtNoProgram(t *testing.T) {
	s := mountSyntheticWith(t, Options{ExactSizes: true, Listers: []string{"stat"}}, 0)
	got := s.shell("du -b mnt/d/3 | cut -f1; stat --cached=always -c %s mnt/d/4; cat mnt/d/broken 2>/dev/null || echo failed")
	expect(t, "the script", got, "48\n64\nfailed\n")
}

func TestGrepFindsNoHoleWhenTheSizeBecomesKnown(t *testing.T) {
	s := mountSynthetic(t)
	_, finish := s.start("grep", "99999", s.path("d/gated"))
	s.awaitScan(true)
	s.openGate()
	output, _ := finish()
	expect(t, "grep", output, string(lines(99999, 100000)))
	expect(t, "grep", s.shell("grep 99999 mnt/d/100000"), output)
}
