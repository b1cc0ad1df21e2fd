// Package encode turns the parts of a plan into the bytes of a file.
//
// A file is a sequence of segments, each either bytes to produce or a byte range
// of a source. Segments are independent and always give the same bytes, so they
// can be made in parallel, dropped, and made again for a reader that seeks back.
package encode

import (
	"context"
	"iter"

	"prunefs/scan/store"
)

// Segments is the content of a file. Pulling it may read footers or run a sort, so
// it is pulled only as far as needed. An error ends it.
type Segments = iter.Seq2[Segment, error]

// Segment is a run of bytes of a file. It may be empty.
type Segment struct {
	// Produce hands the bytes to emit in blocks. emit owns each block from then on
	// and passes it to budget.Recycle when done. Produce holds a thread while emit
	// runs, so emit must not wait for a reader. It is nil for a range of a source.
	Produce func(ctx context.Context, emit func(block []byte) error) error
	// Last marks the final segment if it may be produced only after each of the
	// others that has a Produce was produced to its end once: a Parquet footer.
	Last bool
	// Remote says that Produce mostly waits for a network.
	Remote bool
	// InSteps says that Produce gives up its thread between many short steps.
	InSteps bool
	// Bunched is how many more parts than one it produces. It gives up its thread between them.
	Bunched int

	Source store.Object
	Range  store.Range
}

// Bytes returns a segment of fixed content.
func Bytes(content []byte) Segment {
	return Segment{Produce: func(_ context.Context, emit func([]byte) error) error {
		return emit(append([]byte(nil), content...))
	}}
}

// Failure returns the content of a file that cannot be made.
func Failure(err error) Segments {
	return func(yield func(Segment, error) bool) { yield(Segment{}, err) }
}
