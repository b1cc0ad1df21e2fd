package main

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	progressDelay    = 500 * time.Millisecond // a quick query shows nothing
	progressInterval = 100 * time.Millisecond
	clearLine        = "\r\x1b[K"
)

// progressLine redraws one line of a terminal. Its methods may be called in parallel.
type progressLine struct {
	terminal io.Writer

	mu           sync.Mutex
	next         time.Time
	shown, ended bool
}

func newProgressLine(terminal io.Writer) *progressLine {
	return &progressLine{terminal: terminal, next: time.Now().Add(progressDelay)}
}

func (p *progressLine) report(done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended || time.Now().Before(p.next) {
		return
	}
	p.shown, p.next = true, time.Now().Add(progressInterval)
	if total <= 0 || done > total {
		fmt.Fprintf(p.terminal, "%sscanned %s rows", clearLine, humanize.Comma(done))
		return
	}
	fmt.Fprintf(p.terminal, "%sscanned %s of %s rows (%d%%)", clearLine, humanize.Comma(done), humanize.Comma(total), 100*done/total)
}

// end erases the line for good.
func (p *progressLine) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shown {
		fmt.Fprint(p.terminal, clearLine)
	}
	p.shown, p.ended = false, true
}

// endedBy wraps output that goes to the same terminal, so that the two never mix.
func (p *progressLine) endedBy(output io.Writer) io.Writer {
	return writerFunc(func(b []byte) (int, error) {
		p.end()
		return output.Write(b)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }
