package local

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"prunefs/scan/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeLocal(path string, data []byte) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644))
}

// layOut makes files, and links written as "name -> target", in a new folder.
func layOut(t *testing.T, entries ...string) string {
	root := t.TempDir()
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		var err error
		if isLink {
			err = os.Symlink(strings.Replace(target, "ROOT", root, 1), filepath.Join(root, name))
		} else {
			err = writeLocal(root+"/"+name, []byte(name))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func filesBelow(t *testing.T, s store.Store, folder string) (names []string) {
	for _, o := range must(s.List(t.Context(), folder, "")) {
		if !o.Dir {
			names = append(names, o.Name())
			continue
		}
		for _, name := range filesBelow(t, s, o.Path) {
			names = append(names, o.Name()+"/"+name)
		}
	}
	return names
}

func TestLinksAreFollowedAndLoopsEnd(t *testing.T) {
	root := layOut(t, "a/x", "b/y", "a/tob -> ../b", "b/toa -> ROOT/a", "a/self -> self", "a/here -> .",
		"a/up -> ..", "a/top -> /", "z -> a/tob/../a/x")
	if err := syscall.Mkfifo(root+"/pipe.parquet", 0o600); err != nil {
		t.Fatal(err)
	}
	want := []string{"a/tob/y", "a/x", "b/toa/x", "b/y", "z"}
	if got := filesBelow(t, New(), root); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	pipe := store.Object{Store: New(), Path: root + "/pipe.parquet"}
	if _, err := store.ReadAll(t.Context(), pipe); err == nil {
		t.Error("a pipe was read")
	}
}

func TestBrokenLinkIsListedWithItsError(t *testing.T) {
	listed := must(New().List(t.Context(), layOut(t, "a.parquet -> gone"), ""))
	if _, err := store.ReadAll(t.Context(), listed[0]); err == nil || !strings.Contains(err.Error(), "gone, which does not exist") {
		t.Errorf("got %v", err)
	}
}

func TestExcludedFoldersAreOutOfReach(t *testing.T) {
	root := layOut(t, "real/x", "real/mnt/inner/y", "alias -> real", "real/direct -> mnt", "real/deep -> ROOT/alias/mnt/inner",
		"real/through -> mnt/../x")
	s := New(root+"/alias/mnt", root+"/alias/later/cache")
	if err := writeLocal(root+"/real/later/cache/z", nil); err != nil {
		t.Fatal(err)
	}
	if got, want := filesBelow(t, s, root), []string{"alias/x", "real/x"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, name := range []string{"real/mnt", "alias/mnt/inner/y", "real/deep/y", "real/through", "real/later/../mnt"} {
		if _, err := s.Stat(t.Context(), root+"/"+name); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("Stat of %s: %v", name, err)
		}
	}
}

func TestOpenFileOutlivesItsName(t *testing.T) {
	root := layOut(t, "old", "new")
	r := must(New().Open(t.Context(), must(New().Stat(t.Context(), root+"/old"))))
	defer r.Close()
	if err := os.Rename(root+"/new", root+"/old"); err != nil {
		t.Fatal(err)
	}
	p := make([]byte, 3)
	if err := r.ReadAt(t.Context(), p, 0); err != nil || string(p) != "old" {
		t.Errorf("got %q, %v", p, err)
	}
}
