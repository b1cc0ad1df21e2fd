package httpfile

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

const (
	// maxDownload keeps an endless answer from filling the disk.
	maxDownload = 8 << 30
	// hashPrefix starts the version of a file for which the server named none.
	hashPrefix = "sha256:"
)

var errTooLarge = fmt.Errorf("its server cannot send it in parts, and a whole download is limited to %d GiB", maxDownload>>30)

// downloadSlot holds the latest download of one path.
type downloadSlot struct {
	lock    *semaphore.Weighted // held by a request that may turn into a download
	current atomic.Pointer[download]
	// mislabelled is set once the file has come as text/html, the default of many scripts, and was no page.
	mislabelled atomic.Bool
}

// download is a whole file in a local one that has no name. That is closed, and its
// space freed, when the garbage collector finds no reader left.
type download struct {
	store.Object
	file           *os.File
	etag, modified string
}

func (s *service) slot(path string) *downloadSlot {
	slot, _ := s.downloads.LoadOrStore(path, &downloadSlot{lock: semaphore.NewWeighted(1)})
	return slot.(*downloadSlot)
}

// download saves an answer that holds the whole file, in dir or else the system's folder
// for temporary files.
func (slot *downloadSlot) download(ctx context.Context, response *http.Response, dir string) (*download, error) {
	if response.StatusCode != http.StatusOK {
		return nil, remote.ErrMalformed
	}
	if response.ContentLength > maxDownload {
		return nil, errTooLarge
	}
	_ = os.MkdirAll(dir, 0o700)
	file, err := os.CreateTemp(dir, "download")
	if err != nil {
		return nil, fmt.Errorf("cannot keep its download: %w", err)
	}
	_ = os.Remove(file.Name())
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, hash), io.LimitReader(response.Body, maxDownload+1))
	store.MeterOf(ctx).Bytes.Add(size)
	if err == nil && size > maxDownload {
		err = errTooLarge
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	response.ContentLength = size
	d := &download{Object: describe(response), file: file, etag: response.Header.Get("ETag"), modified: response.Header.Get("Last-Modified")}
	if d.Version == "" {
		d.Version = fmt.Sprintf("%s%x", hashPrefix, hash.Sum(nil))
	}
	slot.current.Store(d)
	return d, nil
}

// unlessUnchanged returns the header that spares downloading the same version again. d may be nil.
func (d *download) unlessUnchanged() http.Header {
	switch {
	case d != nil && d.etag != "":
		return http.Header{"If-None-Match": {d.etag}}
	case d != nil && d.modified != "":
		return http.Header{"If-Modified-Since": {d.modified}}
	}
	return http.Header{}
}

// content answers a range as a server would.
func (d *download) content(r store.Range) remote.Content {
	return remote.Content{
		Body:         io.NopCloser(io.NewSectionReader(d.file, r.Offset, r.Length)),
		Version:      d.Version,
		ContentRange: fmt.Sprintf("bytes %d-%d/%d", r.Offset, r.End()-1, d.Size),
		Downloaded:   true,
	}
}
