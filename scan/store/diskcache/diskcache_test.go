package diskcache

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func open(t *testing.T, dir string, limit int64) *Cache {
	t.Helper()
	c, err := Open(dir, limit)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const alphabet = "abcdefghijklmnopqrstuvwxyz"

func TestReadJoinsEntriesFromBothEnds(t *testing.T) {
	dir := t.TempDir()
	f := open(t, dir, 1<<20).File("f", "v1")
	for _, r := range [][2]int{{0, 5}, {3, 9}, {4, 6}, {15, 20}, {20, 26}} {
		f.Write([]byte(alphabet[r[0]:r[1]]), int64(r[0]))
	}
	f = open(t, dir, 1<<20).File("f", "")
	p := bytes.Repeat([]byte("-"), 22)
	if missing := f.Read(p, 2); missing != (Range{Offset: 9, Length: 6}) || string(p) != "cdefghi------pqrstuvwx" || f.Tag != "v1" {
		t.Errorf("got %s, missing %v, tag %q", p, missing, f.Tag)
	}
	if missing := open(t, dir, 1<<20).File("f", "v2").Read(p, 2); missing.Length != 22 {
		t.Error("another version's bytes were served")
	}
}

func TestAnyDamageIsAMiss(t *testing.T) {
	f := open(t, t.TempDir(), 1<<20).File("f", "v1")
	f.Write([]byte(alphabet), 0)
	entry := f.path(Range{Length: 26})
	sound, err := os.ReadFile(entry)
	if err != nil {
		t.Fatal(err)
	}
	for i := range sound {
		flipped := bytes.Clone(sound)
		flipped[i] ^= 1
		for _, damaged := range [][]byte{flipped, sound[:i]} {
			if err := os.WriteFile(entry, damaged, 0o600); err != nil {
				t.Fatal(err)
			}
			f.Tag = ""
			if f.Read(make([]byte, 26), 0).Length != 26 {
				t.Fatalf("served %q", damaged)
			}
		}
	}
	if err := os.WriteFile(f.path(Range{Offset: 26, Length: 26}), sound, 0o600); err != nil {
		t.Fatal(err)
	}
	if f.Read(make([]byte, 26), 26).Length != 26 {
		t.Error("served an entry from the wrong place")
	}
}

func TestSharedCacheStaysSmallAndPrivate(t *testing.T) {
	const limit = 2 << 20
	dir, data := t.TempDir(), make([]byte, 50_000)
	mounts := []*Cache{open(t, dir, limit), open(t, dir, limit)}
	mounts[0].File("favourite", "v").Write(data, 0)
	for i := range 120 {
		mounts[i%2].File(fmt.Sprint(i), "v").Write(data, 0)
		time.Sleep(time.Millisecond) // file times are coarse
		if mounts[1].File("favourite", "v").Read(data, 0).Length != 0 {
			t.Fatalf("the entry in use left after %d others", i)
		}
	}
	var total int64
	err := filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		total += info.Size()
		if info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil || total > limit+limit/recountShare || total < limit/2 {
		t.Errorf("the cache holds %d bytes: %v", total, err)
	}
}
