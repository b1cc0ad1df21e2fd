package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"prunefs/scan/budget"
	"prunefs/views"
	"prunefs/views/spool"
)

// contentType is never one that a browser would run.
func contentType(name string) string {
	switch strings.ToLower(path.Ext(name)) {
	case ".csv":
		return "text/csv; charset=utf-8"
	case ".tsv":
		return "text/tab-separated-values; charset=utf-8"
	case ".jsonl":
		return "application/x-ndjson"
	case ".parquet":
		return "application/vnd.apache.parquet"
	case ".xlsx":
		return "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	}
	return "text/plain; charset=utf-8"
}

func (h *handler) serveFile(w http.ResponseWriter, r *http.Request, entry views.Entry) {
	header := w.Header()
	header.Set("Content-Type", contentType(entry.Name))
	// Ranges of two runs of a volatile file would not fit together. Several ranges in one
	// request are answered with the whole file, as the standard allows.
	if entry.File.Volatile || strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range")
	}
	if !entry.File.Volatile {
		hash := sha256.Sum256([]byte(h.version + "\x00" + entry.File.Key))
		tag := fmt.Sprintf(`"%x"`, hash[:16])
		header.Set("ETag", tag)
		header.Set("Accept-Ranges", "bytes")
		header.Set("Last-Modified", entry.ModTime.UTC().Format(http.TimeFormat))
		if held := r.Header.Get("If-None-Match"); held == "*" || strings.Contains(held, tag) {
			w.WriteHeader(http.StatusNotModified)
			return
		}
	}
	file := h.tree.Spool().Open(entry.File.Anew())
	defer file.Close()
	// Each of many slow clients holds one piece, so it is smaller than a mount's.
	out := &response{ResponseWriter: w, ctx: r.Context(), file: file, pieceSize: h.tree.Spool().ReadSize() / 4}
	// The end of an answer in HTTP/1.0 is a closed connection, just as a failure is.
	needsSize := r.Method == http.MethodHead || !r.ProtoAtLeast(1, 1) || r.Header.Get("Range") != "" || r.Header.Get("If-Match") != ""
	send := out.stream
	if needsSize {
		send = func() error { return out.sendSized(r) }
	}
	switch err := send(); {
	case err == nil:
		out.start()
	case out.started || r.Context().Err() != nil:
		panic(http.ErrAbortHandler) // breaks the connection, so that the client cannot take this for the end
	default:
		writeError(w, err)
	}
}

// response is the answer for a file. It holds its status back until it has bytes to send,
// so that an early failure can still have its own.
type response struct {
	http.ResponseWriter
	ctx       context.Context
	file      *spool.Handle
	pieceSize int

	status  int
	started bool
	readErr error // which http.ServeContent would not tell
}

func (r *response) WriteHeader(status int) { r.status = status }

func (r *response) start() {
	if !r.started {
		r.started = true
		r.ResponseWriter.WriteHeader(cmp.Or(r.status, http.StatusOK))
	}
}

func (r *response) Write(p []byte) (int, error) {
	r.start()
	return r.ResponseWriter.Write(p)
}

// stream sends the whole file as it is made.
func (r *response) stream() error {
	scratch := budget.Buffer(r.pieceSize)
	defer budget.Recycle(scratch)
	for offset := int64(0); ; {
		piece, err := r.file.Read(r.ctx, scratch, offset, func() bool { return true })
		if err != nil {
			return err
		}
		if size, known := r.file.KnownSize(); known && !r.started {
			r.Header().Set("Content-Length", strconv.FormatInt(size, 10))
		}
		length := piece.Len()
		for _, slice := range piece.Slices() {
			if err == nil {
				_, err = r.Write(slice)
			}
		}
		piece.Release()
		if err != nil || length == 0 {
			return err
		}
		offset += int64(length)
		if length < len(scratch) { // the next is slow to come
			_ = http.NewResponseController(r.ResponseWriter).Flush() // a failure shows in the next write
		}
	}
}

// sendSized waits for the file's size, and leaves ranges and conditions to net/http. That is
// given no time, since a view can change and keep its time, as when a file is removed.
func (r *response) sendSized(request *http.Request) error {
	size, err := r.file.Size(r.ctx)
	if err != nil {
		return err
	}
	http.ServeContent(r, request, "", time.Time{}, io.NewSectionReader(r, 0, size))
	return r.readErr
}

// ReadAt reads from the file, for http.ServeContent.
func (r *response) ReadAt(p []byte, offset int64) (n int, err error) {
	piece, err := r.file.Read(r.ctx, p, offset, nil)
	if err != nil {
		r.readErr = err
		return 0, err
	}
	defer piece.Release()
	for _, slice := range piece.Slices() {
		n += copy(p[n:], slice)
	}
	return n, nil
}

// ReadFrom makes http.ServeContent copy in larger pieces than it would, as each may be a
// request to a remote source.
func (r *response) ReadFrom(content io.Reader) (int64, error) {
	buffer := budget.Buffer(r.pieceSize)
	defer budget.Recycle(buffer)
	return io.CopyBuffer(struct{ io.Writer }{r}, content, buffer)
}
