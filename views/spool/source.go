package spool

import (
	"context"
	"crypto/rand"

	"prunefs/scan/encode"
)

// Source describes one output file. Making one costs nothing and starts nothing.
type Source struct {
	// Key identifies the content: the same key always means the same bytes.
	Key string
	// Path names the file in messages.
	Path string
	// Volatile content is made anew each time the file is opened, and never shared.
	Volatile bool
	// NeverEmpty content has at least one byte, such as a header.
	NeverEmpty bool
	// Estimate, if set, guesses the size without reading anything; the guess is never 0.
	// Cheap content is expected to be made in well under a second.
	Estimate func() (size int64, cheap bool)
	// Open prepares the content. Its context lives until the content is closed.
	Open func(ctx context.Context) (Content, error)
	// Failed, if set, hears why the file could not be produced or read.
	Failed func(error)
	// Succeeded, if set, hears that the file was produced to its end.
	Succeeded func()
}

// Content is an opened Source.
type Content struct {
	Segments encode.Segments
	// Progress, if set, says how many rows of how many have been scanned.
	Progress func() (done, total int64)
	// Close, if set, is called once, after the last use of any segment.
	Close func()
}

// Anew returns a source that stands for one run of a Volatile source, so that its
// size and its bytes agree. Any other source is returned as it is.
func (s *Source) Anew() *Source {
	if !s.Volatile {
		return s
	}
	run := *s
	run.Key += "\x00" + rand.Text()
	return &run
}
