package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"prunefs/views"
)

const (
	previewRows = 50
	// maxPreviewBytes bounds the text of the rows that a page reads, and maxCellCharacters what it shows of a value.
	maxPreviewBytes   = 4 << 20
	maxCellCharacters = 200
)

var errPreviewFull = errors.New("the rows are too large to show")

// boundedBuffer keeps the first maxPreviewBytes that are written to it.
type boundedBuffer struct{ bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if room := maxPreviewBytes - b.Len(); len(p) > room {
		b.Buffer.Write(p[:room])
		return room, errPreviewFull
	}
	return b.Buffer.Write(p)
}

// read returns a file of the tree, or its start and errPreviewFull. Going through the spool
// gives a page the cache, the limits and the log records of any other reader.
func (h *handler) read(ctx context.Context, path []string) ([]byte, error) {
	entry, err := h.tree.Lookup(ctx, path)
	if err != nil {
		return nil, err
	}
	if entry.Dir {
		return nil, fmt.Errorf("%s is a directory", strings.Join(path, "/"))
	}
	var content boundedBuffer
	err = h.tree.Spool().WriteTo(ctx, entry.File, &content, nil)
	return content.Bytes(), err
}

// cell is one value of a row. Class is "null", "number" or empty.
type cell struct{ Text, Class string }

// firstRows reads JSON lines, which tell a null from an empty text. If the rows are too large,
// it returns those that fit and errPreviewFull.
func (h *handler) firstRows(ctx context.Context, path []string, d views.Description) ([][]cell, error) {
	content, readErr := h.read(ctx, slices.Concat(path, d.Limit(strconv.Itoa(previewRows)), []string{"data.jsonl"}))
	if readErr != nil && !errors.Is(readErr, errPreviewFull) {
		return nil, readErr
	}
	var rows [][]cell
	for line := range bytes.Lines(content[:bytes.LastIndexByte(content, '\n')+1]) {
		values, err := valuesOf(line)
		if err != nil {
			return nil, err
		}
		if len(values) != len(d.Fields) {
			return nil, errors.New("the table's columns have just changed; load the page again")
		}
		row := make([]cell, len(values))
		for i, value := range values {
			row[i] = cellOf(value, d.Fields[i].Type.IsNumber())
		}
		rows = append(rows, row)
	}
	return rows, readErr
}

// valuesOf returns the values of a JSON object in their order.
func valuesOf(object []byte) (values []json.RawMessage, err error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	_, err = decoder.Token() // the brace
	for err == nil && decoder.More() {
		var value json.RawMessage
		_, keyErr := decoder.Token()
		err = errors.Join(keyErr, decoder.Decode(&value))
		values = append(values, value)
	}
	return values, err
}

func cellOf(value json.RawMessage, isNumber bool) cell {
	c := cell{Text: string(value)}
	if isNumber {
		c.Class = "number"
	}
	if c.Text == "null" {
		c.Class += " null"
	} else if value[0] == '"' {
		_ = json.Unmarshal(value, &c.Text) // it was just decoded
	}
	c.Text = shorten(c.Text, maxCellCharacters)
	return c
}

// share is how much of something a view reads.
type share struct {
	Label       string
	Read, Total int64
	Text        string // such as "4 of 12"
}

// Skipped returns the percentage that is not read, and rounds none up to 100.
func (s share) Skipped() int64 {
	return int64(100 * float64(max(s.Total-s.Read, 0)) / float64(max(s.Total, 1)))
}

// skipping is what a page shows of a view's explain file.
type skipping struct {
	Shares    []share
	Hints     []string
	readBytes int64
}

func (h *handler) skipping(ctx context.Context, path []string, d views.Description) (s skipping, err error) {
	content, err := h.read(ctx, append(slices.Clip(path), d.Word("explain")))
	labels := map[string]string{"files": "Files", "row groups": "Row groups", "rows scanned": "Rows", "bytes": "Bytes"}
	for line := range strings.Lines(string(content)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		part := share{Label: labels[key]}
		_, _ = fmt.Sscanf(value, "%d/%d", &part.Read, &part.Total) // few lines have both numbers
		part.Text = humanize.Comma(part.Read) + " of " + humanize.Comma(part.Total)
		switch key {
		case "bytes":
			s.readBytes, part.Text = part.Read, sizeText(part.Read)+" of "+sizeText(part.Total)
		case "hint", "problem":
			s.Hints = append(s.Hints, value)
		}
		if part.Label != "" {
			s.Shares = append(s.Shares, part)
		}
	}
	return s, err
}

func sizeText(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }
