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

// onEachSystem runs a test with this system's shortcuts, and without any, as on macOS.
func onEachSystem(t *testing.T, test func(*testing.T, system)) {
	t.Run("native", func(t *testing.T) { test(t, nativeSystem()) })
	t.Run("portable", func(t *testing.T) { test(t, system{}) })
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

func TestLinksAreFollowedAndLoopsEnd(t *testing.T) { onEachSystem(t, testLinksAreFollowedAndLoopsEnd) }

func testLinksAreFollowedAndLoopsEnd(t *testing.T, on system) {
	root := layOut(t, "a/x", "b/y", "a/tob -> ../b", "b/toa -> ROOT/a", "a/self -> self", "a/here -> .",
		"a/up -> ..", "a/top -> /", "z -> a/tob/../a/x")
	if err := syscall.Mkfifo(root+"/pipe.parquet", 0o600); err != nil {
		t.Fatal(err)
	}
	want := []string{"a/tob/y", "a/x", "b/toa/x", "b/y", "z"}
	if got := filesBelow(t, newOn(on), root); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	pipe := store.Object{Store: newOn(on), Path: root + "/pipe.parquet"}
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
	onEachSystem(t, testExcludedFoldersAreOutOfReach)
}

func testExcludedFoldersAreOutOfReach(t *testing.T, on system) {
	root := layOut(t, "real/x", "real/mnt/inner/y", "alias -> real", "real/direct -> mnt", "real/deep -> ROOT/alias/mnt/inner",
		"real/through -> mnt/../x")
	s := newOn(on, root+"/alias/mnt", root+"/alias/later/cache")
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
		if _, err := s.Open(t.Context(), store.Object{Store: s, Path: root + "/" + name, Size: 16}); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("Open of %s: %v", name, err)
		}
	}
	if got := string(must(store.ReadAll(t.Context(), must(s.Stat(t.Context(), root+"/alias/x"))))); got != "real/x" {
		t.Errorf("a file beside the excluded folder holds %q", got)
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

func TestExclusionIgnoresCaseWhereTheSystemDoes(t *testing.T) {
	root := layOut(t, "CACHE/x")
	if _, err := newOn(system{ignoresCase: true}, root+"/cache").Stat(t.Context(), root+"/CACHE/x"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("another spelling gave %v", err)
	}
}
