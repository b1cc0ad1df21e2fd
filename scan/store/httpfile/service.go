package httpfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

// service is one web server as a remote.Service.
type service struct {
	client      *remote.Client
	base        url.URL // as the user wrote it; only the path changes
	downloadDir string

	noHead    atomic.Bool // HEAD was refused where GET was not, as with a URL signed for GET
	hasRanges atomic.Bool // the server has answered with a range
	downloads sync.Map    // of *downloadSlot, by path
}

var errWebPage = errors.New("the server answers with a web page, such as a folder's index or a sign-in form; give the URL that downloads one file")

// send is request for a file's bytes or headers. It refuses a web page, which could pass for a text table.
func (s *service) send(ctx context.Context, method, path string, header http.Header) (*http.Response, error) {
	response, err := s.request(ctx, method, path, header)
	if err != nil || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") || s.slot(path).mislabelled.Load() {
		return response, err
	}
	_ = response.Body.Close()
	response, err = s.request(ctx, http.MethodGet, path, http.Header{})
	if err != nil {
		return nil, err
	}
	start, err := io.ReadAll(io.LimitReader(response.Body, 512)) // all that DetectContentType looks at
	_ = response.Body.Close()
	if err != nil {
		return nil, remote.OrMalformed(err)
	}
	if strings.HasPrefix(http.DetectContentType(start), "text/html") {
		return nil, errWebPage
	}
	s.slot(path).mislabelled.Store(true)
	return s.request(ctx, method, path, header)
}

// request returns an answer of success, or of "not modified".
func (s *service) request(ctx context.Context, method, path string, header http.Header) (*http.Response, error) {
	u := s.base
	u.Path = "/" + path
	request, err := http.NewRequestWithContext(ctx, method, u.String(), nil)
	if err != nil {
		return nil, errors.New("it is not a valid URL") // err would quote it
	}
	request.Header = header
	header.Set("User-Agent", "prunefs")
	response, err := s.client.Do(request)
	if err != nil || response.StatusCode < 300 || response.StatusCode == http.StatusNotModified {
		return response, err
	}
	_ = response.Body.Close()
	return nil, &remote.ResponseError{Status: response.StatusCode, Header: response.Header}
}

// describe returns what an answer's headers say of the whole file. Size is -1 and Version
// is "" if they do not say.
func describe(response *http.Response) store.Object {
	o := store.Object{Size: response.ContentLength}
	if response.StatusCode == http.StatusPartialContent {
		_, o.Size = remote.ParseContentRange(response.Header.Get("Content-Range"))
	}
	etag, modified := response.Header.Get("ETag"), response.Header.Get("Last-Modified")
	o.ModTime, _ = http.ParseTime(modified)
	if isStrong(etag) {
		o.Version = etag
	} else if etag != "" || modified != "" {
		o.Version = fmt.Sprintf("%s|%s|%d", modified, etag, o.Size)
	}
	return o
}

// isStrong reports whether an ETag promises the same bytes. If-Match accepts no other.
func isStrong(etag string) bool { return strings.HasPrefix(etag, `"`) }

// onlyIf returns the header that makes a request fail unless the file has a version.
func onlyIf(version string) http.Header {
	if isStrong(version) {
		return http.Header{"If-Match": {version}}
	}
	if modified, _, found := strings.Cut(version, "|"); found && modified != "" {
		return http.Header{"If-Unmodified-Since": {modified}}
	}
	return http.Header{}
}

func (s *service) Head(ctx context.Context, _ store.Credentials, path string) (store.Object, error) {
	if s.noHead.Load() {
		return s.headByGet(ctx, path)
	}
	response, err := s.send(ctx, http.MethodHead, path, http.Header{})
	if err == nil {
		_ = response.Body.Close()
		if o := describe(response); o.Size > 0 && o.Version != "" {
			return o, nil
		}
	} else if refusal, ok := errors.AsType[*remote.ResponseError](err); !ok || !mayRefuseOnlyHead(refusal.Status) {
		return store.Object{}, err
	}
	o, err := s.headByGet(ctx, path)
	s.noHead.Store(err == nil)
	return o, err
}

func mayRefuseOnlyHead(status int) bool {
	return status >= 400 && status <= http.StatusMethodNotAllowed || status == http.StatusNotImplemented
}

// headByGet asks for the first byte. If the whole file comes instead, that is its download.
func (s *service) headByGet(ctx context.Context, path string) (store.Object, error) {
	slot := s.slot(path)
	if err := slot.lock.Acquire(ctx, 1); err != nil {
		return store.Object{}, err
	}
	defer slot.lock.Release(1)
	kept := slot.current.Load()
	header := kept.unlessUnchanged()
	header.Set("Range", "bytes=0-0")
	response, err := s.send(ctx, http.MethodGet, path, header)
	refusal, refused := errors.AsType[*remote.ResponseError](err)
	if err == nil && response.StatusCode == http.StatusPartialContent {
		_ = response.Body.Close()
		if o := describe(response); o.Size >= 0 && o.Version != "" {
			return o, nil
		}
		response, err = s.send(ctx, http.MethodGet, path, http.Header{}) // its parts could not be told from another version's
	} else if refused && refusal.Status == http.StatusRequestedRangeNotSatisfiable {
		response, err = s.send(ctx, http.MethodGet, path, http.Header{}) // it is empty
	}
	if err != nil {
		return store.Object{}, err
	}
	defer response.Body.Close()
	if kept != nil && (response.StatusCode == http.StatusNotModified || describe(response).Version == kept.Version) {
		return kept.Object, nil
	}
	copied, err := slot.download(ctx, response, s.downloadDir)
	if err != nil {
		return store.Object{}, err
	}
	return copied.Object, nil
}

func (s *service) Get(ctx context.Context, _ store.Credentials, path, version string, r store.Range) (remote.Content, error) {
	slot := s.slot(path)
	// One request at a time, while each might bring the whole file.
	if !s.hasRanges.Load() {
		if err := slot.lock.Acquire(ctx, 1); err != nil {
			return remote.Content{}, err
		}
		defer slot.lock.Release(1)
	}
	if kept := slot.current.Load(); kept != nil && (kept.Version == version || version == "") {
		return kept.content(r), nil
	}
	if strings.HasPrefix(version, hashPrefix) { // only a download has such a version, and that one was replaced
		return remote.Content{}, store.ErrChanged
	}
	header := onlyIf(version)
	header.Set("Range", remote.RangeHeader(r))
	response, err := s.send(ctx, http.MethodGet, path, header)
	if err != nil {
		return remote.Content{}, err
	}
	if response.StatusCode == http.StatusPartialContent {
		s.hasRanges.Store(true)
		return remote.Content{Body: response.Body, Version: describe(response).Version, ContentRange: response.Header.Get("Content-Range"), Length: -1}, nil
	}
	defer response.Body.Close()
	copied, err := slot.download(ctx, response, s.downloadDir)
	if err != nil {
		return remote.Content{}, err
	}
	return copied.content(r), nil
}
