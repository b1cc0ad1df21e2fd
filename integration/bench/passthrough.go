package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/moby/sys/mountinfo"
)

// throughBindfs runs a DuckDB task on the raw files as bindfs passes them on, which shows
// what FUSE itself costs. It is unavailable without bindfs.
func (b *bench) throughBindfs(t task) contender {
	_, missing := exec.LookPath("bindfs")
	return contender{outcome{name: "through bindfs", unavailable: missing != nil}, func() (s sample) {
		dir := filepath.Join(b.scratch, "bindfs")
		cmd := b.command(b.ctx, "bindfs", "-f", "--multithreaded", "--no-allow-other", b.data, dir)
		if b.fail(os.MkdirAll(dir, 0o755)) || b.fail(cmd.Start()) {
			return s
		}
		defer func() {
			_ = cmd.Process.Signal(os.Interrupt) // it then unmounts
			_ = cmd.Wait()
		}()
		if b.fail(awaitMount(dir)) {
			return s
		}
		t.Source = dir
		daemon, err := mount{dir: dir, pid: cmd.Process.Pid}.measure(func() error {
			s = b.ask(duckDB, t).Sample
			return nil
		})
		b.fail(err)
		s.CPU, s.Peak = s.CPU+daemon.CPU, s.Peak+daemon.Peak
		return s
	}}
}

func awaitMount(dir string) error {
	for range 500 {
		if mounted, err := mountinfo.Mounted(dir); mounted || err != nil {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
	return errors.New("bindfs did not mount")
}
