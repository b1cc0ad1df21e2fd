package spool

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"prunefs/scan/budget"
	"prunefs/scan/encode"
	"prunefs/scan/store"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// noise is where every test file's bytes come from, so that any misplaced byte shows.
var noise = sync.OnceValue(func() []byte {
	data := make([]byte, 48*mib)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

// newSpool returns a spool with exactly that much memory and disk, and checks at the end
// of the test that closing it frees them.
func newSpool(t *testing.T, memory, disk int64) *Spool {
	t.Helper()
	s, err := New(budget.New(2, 400*mib), t.TempDir(), disk)
	if err != nil {
		t.Fatal(err)
	}
	s.memory.limit = memory
	t.Cleanup(func() {
		s.Close()
		if left := s.Snapshot(); left.Memory != 0 || left.Disk != 0 || s.file.length != 0 || s.runningLocal != 0 {
			t.Errorf("left after Close: memory %d, disk %d, slots %d, runs %d", left.Memory, left.Disk, s.file.length, s.runningLocal)
		}
	})
	return s
}

func (s *Spool) use() (memory, disk int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memory.used, s.disk.used
}

// testFile builds a source, and counts what is done with it.
type testFile struct {
	segments []encode.Segment
	content  []byte

	opens, closes, runs atomic.Int64
	completed           sync.Map // of the indexes of segments that ran to their end
	failures            atomic.Int64
	successes           atomic.Int64
}

func (f *testFile) grow(size int) []byte {
	f.content = noise()[:len(f.content)+size]
	return f.content[len(f.content)-size:]
}

// produced adds count segments, each emitted in blocks.
func (f *testFile) produced(count, size, blockSize int) *testFile {
	for range count {
		data, index := f.grow(size), len(f.segments)
		f.segments = append(f.segments, encode.Segment{Produce: func(_ context.Context, emit func([]byte) error) error {
			f.runs.Add(1)
			for chunk := range slices.Chunk(data, blockSize) {
				if err := emit(append(budget.Buffer(len(chunk))[:0], chunk...)); err != nil {
					return err
				}
			}
			f.completed.Store(index, true)
			return nil
		}})
	}
	return f
}

// footer adds a Last segment that fails if it is started too soon.
func (f *testFile) footer() *testFile {
	data, before := f.grow(100), f.segments
	f.segments = append(f.segments, encode.Segment{Last: true, Produce: func(ctx context.Context, emit func([]byte) error) error {
		for i, segment := range before {
			if _, done := f.completed.Load(i); segment.Produce != nil && !done {
				return errors.New("the footer came too soon")
			}
		}
		return encode.Bytes(data).Produce(ctx, emit)
	}})
	return f
}

func (f *testFile) copied(from *testStore, path string, size int) *testFile {
	offset := len(f.content)
	f.grow(size)
	f.segments = append(f.segments, encode.Segment{
		Source: store.Object{Store: from, Path: path},
		Range:  store.Range{Offset: int64(offset), Length: int64(size)},
	})
	return f
}

func (f *testFile) custom(produce func(context.Context, func([]byte) error) error) *testFile {
	f.segments = append(f.segments, encode.Segment{Produce: produce})
	return f
}

func (f *testFile) source(key string) *Source {
	return &Source{
		Key: key, Path: key,
		Failed:    func(error) { f.failures.Add(1) },
		Succeeded: func() { f.successes.Add(1) },
		Open: func(context.Context) (Content, error) {
			f.opens.Add(1)
			return Content{Close: func() { f.closes.Add(1) }, Segments: func(yield func(encode.Segment, error) bool) {
				for _, segment := range f.segments {
					if !yield(segment, nil) {
						return
					}
				}
			}}, nil
		},
	}
}

// testStore has noise as the content of every file.
type testStore struct {
	store.Store
	remote     bool
	err        error
	read, open atomic.Int64
}

func (s *testStore) ID() string             { return fmt.Sprintf("%p", s) }
func (s *testStore) URL(path string) string { return path }
func (s *testStore) Remote() bool           { return s.remote }
func (s *testStore) Close() error           { s.open.Add(-1); return nil }

func (s *testStore) Open(context.Context, store.Object) (store.Reader, error) {
	s.open.Add(1)
	return s, nil
}

func (s *testStore) ReadAt(_ context.Context, p []byte, offset int64) error {
	s.read.Add(int64(copy(p, noise()[offset:])))
	return s.err
}

func within(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func read(t *testing.T, h *Handle, offset, length int) ([]byte, error) {
	result, err := h.Read(within(t), make([]byte, length), int64(offset), nil)
	if err != nil {
		return nil, err
	}
	defer result.Release()
	return bytes.Join(result.Slices(), nil), nil
}

func (f *testFile) check(t *testing.T, h *Handle, offset, length int) {
	t.Helper()
	want := f.content[min(offset, len(f.content)):min(offset+length, len(f.content))]
	if got, err := read(t, h, offset, length); err != nil || !bytes.Equal(got, want) {
		t.Errorf("reading %d at %d of %d gave %d wrong bytes, or %v", length, offset, len(f.content), len(got), err)
	}
}

func (f *testFile) stream(t *testing.T, h *Handle, step int) {
	t.Helper()
	for offset := 0; offset <= len(f.content) && !t.Failed(); offset += step {
		f.check(t, h, offset, step)
	}
}

func (f *testFile) checkSize(t *testing.T, h *Handle) {
	t.Helper()
	if size, err := h.Size(within(t)); err != nil || size != int64(len(f.content)) {
		t.Errorf("size %d, %v; want %d", size, err, len(f.content))
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for ctx := within(t); !holds(); time.Sleep(time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// settle waits until the handle's file has no work in progress, but for paused runs.
func settle(t *testing.T, h *Handle) {
	t.Helper()
	eventually(t, "production rests", func() bool {
		h.spool.mu.Lock()
		defer h.spool.mu.Unlock()
		return h.result.running == len(h.result.paused) && !h.result.pulling
	})
}
