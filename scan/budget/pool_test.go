package budget

import (
	"runtime"
	"testing"
	"time"
	"weak"
)

func TestPoolGivesTheNewestItemOnce(t *testing.T) {
	var s Pool[int]
	first, second := new(int), new(int)
	s.Put(first)
	s.Put(second)
	if s.Take() != second || s.TakeOrNew() != first || s.Take() != nil || s.TakeOrNew() == nil {
		t.Error("the items did not come back, newest first")
	}
}

func TestPoolLetsGoOnlyOfUnusedItems(t *testing.T) {
	var s Pool[[64]byte]
	idle, busy := new([64]byte), new([64]byte)
	watched := weak.Make(idle)
	s.Put(idle)
	s.Put(busy)
	for range 3 {
		s.age()
		if s.Take() != busy {
			t.Fatal("an item in use was dropped")
		}
		s.Put(busy)
	}
	s.Take()
	if s.Take() != nil {
		t.Error("an unused item was kept")
	}

	s.Put(idle)
	for deadline := time.Now().Add(time.Minute); watched.Value() != nil; time.Sleep(time.Millisecond) {
		runtime.GC()
		if time.Now().After(deadline) {
			t.Fatal("collections alone do not empty the pool")
		}
	}
	runtime.KeepAlive(&s)
}

func TestAPoolDoesNotKeepItsOwner(t *testing.T) {
	owner := new(struct{ pool Pool[int] })
	owner.pool.Put(new(int))
	watched := weak.Make(owner)
	runtime.GC()
	if watched.Value() != nil {
		t.Error("it outlasted a collection")
	}
}
