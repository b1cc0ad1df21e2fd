package integration

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"prunefs/integration/harness"
)

var recordRelease = flag.Bool("record-release", false, "rewrite testdata/release/answers.txt; use it only in a checkout of a release")

// TestReleasedAnswers holds the promise that what a release offered keeps working. Each line
// of answers.txt is a path over the sample lake, a tab, and what the release gave for it.
// To add paths, put this file and that one in a checkout of the release, and record there.
func TestReleasedAnswers(t *testing.T) {
	saved := t.TempDir()
	r := answerer{lake: harness.Mount(t, datedLake(t)), saved: saved, reader: harness.Mount(t, "--refresh=0", saved)}
	file := harness.Testdata("release/answers.txt")
	var recorded strings.Builder
	for line := range strings.Lines(harness.ReadFile(t, file)) {
		path, want, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		got := r.answer(t, path)
		fmt.Fprintf(&recorded, "%s\t%s\n", path, shortAnswer(got))
		if shortAnswer(got) != want && !*recordRelease {
			t.Errorf("%s gives\n%.600s\nwhich is %s, and the release gave %s", path, got, shortAnswer(got), want)
		}
	}
	if *recordRelease {
		harness.WriteFile(t, file, recorded.String())
	}
}

// datedLake copies the sample lake with fixed times, on which asof/ and part names depend.
func datedLake(t *testing.T) string {
	lake, at := filepath.Join(t.TempDir(), "lake"), time.Date(2026, 4, 1, 0, 0, 0, 0, time.UTC)
	err := errors.Join(os.CopyFS(lake, os.DirFS(harness.Lake())), filepath.WalkDir(lake, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(path, at, at))
	}))
	if err != nil {
		t.Fatal(err)
	}
	return lake
}

type answerer struct {
	lake *harness.Mounted
	// A Parquet file counts by its schema and rows, so it is saved where reader can show them.
	saved  string
	reader *harness.Mounted
}

func (r answerer) answer(t *testing.T, path string) string {
	if strings.HasSuffix(path, "/") {
		return strings.Join(r.lake.List(path), " ")
	}
	content, err := r.lake.TryRead(path)
	if errno, failed := errors.AsType[syscall.Errno](err); failed {
		return "error: " + errno.Error()
	}
	switch {
	case strings.HasSuffix(path, ".parquet"):
		name := fmt.Sprintf("%x.parquet", sha256.Sum256([]byte(path)))
		harness.WriteFile(t, filepath.Join(r.saved, name), content)
		return r.reader.Read(name+"/schema.csv") + r.reader.Read(name+"/data.jsonl")
	case strings.HasSuffix(path, "/explain"):
		isAdded := func(line string) bool { return strings.HasPrefix(line, "plan: ") }
		return strings.Join(slices.DeleteFunc(strings.Split(content, "\n"), isAdded), "\n")
	}
	return content
}

// shortAnswer keeps a few words as they are, and the size and a hash of any more.
func shortAnswer(answer string) string {
	if len(answer) <= 60 {
		return fmt.Sprintf("%q", answer)
	}
	return fmt.Sprintf("%d bytes, %.8x", len(answer), sha256.Sum256([]byte(answer)))
}
