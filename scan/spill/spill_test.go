package spill

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"prunefs/scan/budget"
	"prunefs/scan/order/rowtest"
	"prunefs/scan/vector"
)

func TestBlocksComeBackFromMemoryAndDisk(t *testing.T) {
	dir, b := t.TempDir(), budget.New(1, 500<<10)
	store, pool := NewStore(b, dir), b.Operators
	var packer Packer
	var block Block
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 3))
		typ := rowtest.RandomType(r)
		values := rowtest.Column(rowtest.RandomRows(r, []*vector.Type{typ}, r.IntN(300)), 0)
		from := r.IntN(len(values) + 1)
		chunk, err := store.Put(packer.Pack(nil, rowtest.Vector(typ, values).Slice(from, len(values))))
		if err != nil {
			t.Fatal(err)
		}
		if err := block.Load(store, chunk, []*vector.Type{typ}); err != nil {
			t.Fatal(err)
		}
		got := []any{}
		for row := range block.Columns[0].Len {
			got = append(got, rowtest.At(block.Columns[0], row))
		}
		if !rowtest.Identical(got, values[from:]) {
			t.Fatalf("got %s, want %s", rowtest.Spell(got), rowtest.Spell(values[from:]))
		}
	}
	if store.memory.held == 0 || store.disk.size == 0 {
		t.Errorf("%d bytes in memory and %d on disk, want some in each", store.memory.held, store.disk.size)
	}
	if names, _ := os.ReadDir(dir); len(names) > 0 {
		t.Errorf("a crash would leave %v behind", names)
	}
	store.Close()
	if !pool.TryReserve(pool.Size()) {
		t.Error("memory was not given back")
	}
	if _, err := store.Put([]byte{1}); err == nil {
		t.Error("a closed store took a chunk")
	}
}

func TestDiskFailuresNameTheFolderAndTheCause(t *testing.T) {
	dir := t.TempDir()
	full := NewStore(budget.New(1, 0), dir)
	defer full.Close()
	device, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("this system has no device that is always full:", err)
	}
	full.disk.file = device
	if _, err := full.Put(make([]byte, 10)); err == nil || !strings.Contains(err.Error(), dir+" is too full") {
		t.Errorf("on a full disk: %v", err)
	}

	file := filepath.Join(dir, "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = NewStore(budget.New(1, 0), file).Put(make([]byte, 10))
	if err == nil || !strings.Contains(err.Error(), file+": not a directory") {
		t.Errorf("with a file for a folder: %v", err)
	}
}

func TestAllFilesShareOneLimit(t *testing.T) {
	b := budget.New(1, 0)
	b.LimitSpill(1000)
	first, second := NewFile(b, t.TempDir()), NewFile(b, t.TempDir())
	defer second.Close()
	if _, err := first.Append(make([]byte, 600)); err != nil {
		t.Fatal(err)
	}
	if _, err := second.Append(make([]byte, 401)); err == nil || !strings.Contains(err.Error(), "1000 B of disk that --spill-size") {
		t.Errorf("past the limit: %v", err)
	}
	first.Close()
	if _, err := second.Append(make([]byte, 1000)); err != nil {
		t.Errorf("once the other file is closed: %v", err)
	}
}

func TestFilesHaveNoNameOnAnySystem(t *testing.T) {
	for _, flag := range []int{unnamedFlag, 0} {
		dir := t.TempDir()
		file, err := createUnnamed(dir, flag)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		_, err = file.WriteString("rows")
		if names, _ := os.ReadDir(dir); err != nil || len(names) > 0 {
			t.Errorf("with flag %#x the folder holds %v: %v", flag, names, err)
		}
	}
}
