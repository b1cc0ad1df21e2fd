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
	dir, pool := t.TempDir(), budget.New(1, 500<<10).Operators
	store := NewStore(pool, dir)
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
	if store.memory.held == 0 || store.onDisk == 0 {
		t.Errorf("%d bytes in memory and %d on disk, want some in each", store.memory.held, store.onDisk)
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
	full := NewStore(budget.New(1, 0).Operators, dir)
	defer full.Close()
	var err error
	if full.file, err = os.OpenFile("/dev/full", os.O_WRONLY, 0); err != nil {
		t.Fatal(err)
	}
	if _, err := full.Put(make([]byte, 10)); err == nil || !strings.Contains(err.Error(), dir+" is too full") {
		t.Errorf("on a full disk: %v", err)
	}

	file := filepath.Join(dir, "file")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = NewStore(budget.New(1, 0).Operators, file).Put(make([]byte, 10))
	if err == nil || !strings.Contains(err.Error(), file+": not a directory") {
		t.Errorf("with a file for a folder: %v", err)
	}
}
