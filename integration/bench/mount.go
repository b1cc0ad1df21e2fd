package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"prunefs/integration/harness"
)

// mount is a running daemon, which has either a mount point or a URL.
type mount struct {
	dir, url string
	pid      int
}

// withMount mounts a folder of tables, so that none is opened before it is measured.
func (b *bench) withMount(source string, flags []string, use func(mount) error) {
	dir := filepath.Join(b.scratch, "mnt")
	defer harness.DetachBelow(dir)
	b.withDaemon([]string{"mount", "--foreground", source, dir}, flags, func(m mount) error {
		m.dir = dir
		return use(m)
	})
}

func (b *bench) withDaemon(args, flags []string, use func(mount) error) {
	const hung = 10 * time.Minute
	if b.err != nil {
		return
	}
	ctx, stop := context.WithTimeout(b.ctx, hung)
	defer stop()
	cache := filepath.Join(b.scratch, "cache")
	defer os.RemoveAll(cache)
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, remoteRoot) }) {
		flags = append(slices.Clip(flags), "--endpoint", b.s3.Endpoint())
	}
	cmd := b.command(ctx, b.binary, slices.Concat(args, []string{"--cache-dir", cache}, flags)...)
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 10*time.Second
	stderr, err := cmd.StderrPipe()
	if b.fail(err) || b.fail(cmd.Start()) {
		return
	}
	ready, logged := watchLog(stderr)
	err = errors.New("the daemon ended before it was ready")
	if url, ok := <-ready; ok {
		err = use(mount{url: url, pid: cmd.Process.Pid})
	}
	stop()
	text := <-logged
	_ = cmd.Wait() // it reports the signal that we sent
	if err != nil {
		b.fail(fmt.Errorf("%w\n%s", err, text))
	}
}

var readyLine = regexp.MustCompile(`msg=(?:mounted|serving url=(\S+))`)

// watchLog gives the daemon's URL, if it has one, when it is ready, and its whole log once it has ended.
func watchLog(stderr io.Reader) (<-chan string, <-chan string) {
	ready, logged := make(chan string, 1), make(chan string, 1)
	go func() {
		var text strings.Builder
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			fmt.Fprintln(&text, lines.Text())
			if match := readyLine.FindStringSubmatch(lines.Text()); match != nil {
				ready <- match[1]
			}
		}
		close(ready)
		logged <- text.String()
	}()
	return ready, logged
}

// cpu returns the CPU seconds of the daemon and of the calling thread.
func (m mount) cpu() (seconds float64) {
	const schedulerClock = 2 // as clock_getcpuclockid makes it; /proc counts only ticks
	for _, clock := range []int32{int32(^m.pid<<3 | schedulerClock), unix.CLOCK_THREAD_CPUTIME_ID} {
		var now unix.Timespec
		if unix.ClockGettime(clock, &now) == nil {
			seconds += time.Duration(now.Nano()).Seconds()
		}
	}
	return seconds
}

var peakLine = regexp.MustCompile(`VmHWM:\s+(\d+)`)

func (m mount) peak() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.pid))
	match := peakLine.FindSubmatch(status)
	if match == nil {
		return 0, errors.Join(errors.New("the daemon has ended"), err)
	}
	kib, err := strconv.ParseFloat(string(match[1]), 64)
	return kib * 1024, err
}

// measure times use, which runs on one thread.
func (m mount) measure(use func() error) (s sample, err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cpu, start := m.cpu(), time.Now()
	if err := use(); err != nil {
		return s, err
	}
	s.Wall, s.CPU = time.Since(start).Seconds(), m.cpu()-cpu
	s.Peak, err = m.peak()
	return s, err
}

// reading is what prunefs is asked to do.
type reading struct {
	name      string // "prunefs" unless set
	source    string // the local tables unless set
	flags     []string
	before    []string // read first, and not timed
	paths     []string
	firstLine bool
	waits     bool     // for the whole file, as most programs must. Otherwise it is read as cat reads it.
	program   []string // a command that is given the path and prints the file, in place of our own reads
}

var readBuffer = make([]byte, 1<<20)

func (m mount) read(to io.Writer, paths []string, firstLine bool) error {
	for _, path := range paths {
		file, err := os.Open(m.dir + "/" + path)
		if err != nil {
			return err
		}
		if firstLine {
			var line string
			line, err = bufio.NewReader(file).ReadString('\n')
			if err == nil {
				_, err = io.WriteString(to, line)
			}
		} else { // hiding the files' other methods makes it plain reads and writes
			_, err = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{file}, readBuffer)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// once does a reading on a fresh mount.
func (b *bench) once(r reading, to io.Writer) (s sample) {
	if !r.waits {
		r.flags = append(slices.Clip(r.flags), "--streamers", filepath.Base(os.Args[0]))
	}
	b.withMount(cmp.Or(r.source, b.data), r.flags, func(m mount) (err error) {
		if err := m.read(io.Discard, r.before, false); err != nil {
			return err
		}
		b.s3.Reset()
		if r.program != nil {
			s, err = b.runOn(m, r, to)
		} else {
			s, err = m.measure(func() error { return m.read(to, r.paths, r.firstLine) })
		}
		s.Bytes = float64(b.s3.Bytes())
		return err
	})
	return s
}

// runOn times a reading's program.
func (b *bench) runOn(m mount, r reading, to io.Writer) (sample, error) {
	cmd := b.command(b.ctx, r.program[0], append(slices.Clip(r.program[1:]), m.dir+"/"+r.paths[0])...)
	cmd.Stdout, cmd.Stderr = to, os.Stderr
	s, err := m.measure(cmd.Run)
	if err == nil {
		s.CPU += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	}
	return s, err
}

// timed is a reading whose output goes to the null device.
func (b *bench) timed(r reading) contender {
	return contender{outcome{name: cmp.Or(r.name, "prunefs")}, func() sample {
		null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
		if b.fail(err) {
			return sample{}
		}
		defer null.Close()
		return b.once(r, null)
	}}
}

// tallied is timed, and leaves in read what its last run gave.
func (b *bench) tallied(r reading, read *tally) contender {
	return contender{outcome{name: cmp.Or(r.name, "prunefs")}, func() sample {
		*read = tally{}
		return b.once(r, read)
	}}
}

// ours is timed, and answers with what answer.py makes of its rows.
func (b *bench) ours(query string, r reading) contender {
	return b.checked(r, "answer.py", query)
}

// checked is timed, and answers with what a script prints, given some arguments and a
// file of the reading's output.
func (b *bench) checked(r reading, script string, args ...string) contender {
	c := b.timed(r)
	file, err := os.Create(filepath.Join(b.scratch, "ours"+filepath.Ext(r.paths[0])))
	if b.fail(err) {
		return c
	}
	first := b.once(r, file)
	if first.Wall > b.timeLimit.Seconds() { // it stands, though it had a file to write
		if info, err := file.Stat(); !b.fail(err) && info.Size() < 1<<20 {
			c.measure = func() sample { return first }
		}
	}
	b.fail(file.Close())
	c.answer = b.python(script, append(args, file.Name())...)
	b.fail(os.Remove(file.Name())) // before the kernel starts to write it out
	return c
}

// text returns what a reading gives.
func (b *bench) text(r reading) string {
	var text strings.Builder
	b.once(r, &text)
	return text.String()
}

// tally counts what is written to it.
type tally struct{ bytes, lines int }

func (t *tally) Write(p []byte) (int, error) {
	t.bytes, t.lines = t.bytes+len(p), t.lines+bytes.Count(p, []byte("\n"))
	return len(p), nil
}
