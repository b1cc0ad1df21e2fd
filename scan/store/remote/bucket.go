package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"prunefs/scan/store"
	"prunefs/scan/store/diskcache"
)

var errNoListing = errors.New("a web server's folders cannot be listed; give the URL of each file")

// bucket is one bucket, container or web server as a store.
type bucket struct {
	store.ChangeTracker
	url       string
	address   string // with url, tells its bytes from any other's in the disk cache
	id        string
	service   Service
	requester requester
	cache     *diskcache.Cache // nil if there is none
	pins      store.VersionPins[pin]
}

var (
	_ store.Pager      = (*bucket)(nil)
	_ store.Identifier = (*bucket)(nil)
)

func (b *bucket) URL(path string) string { return store.Join(b.url, path) }

func (b *bucket) ID() string { return b.id }

func (*bucket) Remote() bool { return true }

// withURL names the object that an error is about.
func (b *bucket) withURL(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", b.URL(path), err)
}

func (b *bucket) Stat(ctx context.Context, path string) (store.Object, error) {
	stat := b.head
	if _, ok := b.service.(Lister); ok {
		stat = b.statFileOrFolder
	}
	o, err := stat(ctx, path)
	return o, b.withURL(path, err)
}

// statFileOrFolder tries the likelier kind first, to save a request. Either may be denied alone.
func (b *bucket) statFileOrFolder(ctx context.Context, path string) (store.Object, error) {
	name := store.Object{Path: path}.Name()
	likelyFile := strings.Contains(name, ".") || name == "_last_checkpoint"
	var file store.Object
	var fileErr error
	if likelyFile {
		file, fileErr = b.head(ctx, path)
		// An empty object may only mark a folder of its name.
		if fileErr == nil && (file.Size > 0 || file.Dir) || isFinal(fileErr) {
			return file, fileErr
		}
	}
	keys, folderErr := b.list(ctx, ListRequest{Prefix: prefixOf(path), Deep: true, Limit: 1})
	if errors.Is(folderErr, store.ErrNotFound) {
		folderErr = fmt.Errorf("%w: %w", folderErr, b.listingNotFound())
	}
	switch {
	case folderErr == nil && (len(keys.Entries) > 0 || path == ""):
		return store.Object{Store: b, Path: path, Dir: true}, nil
	case isFinal(folderErr) || path == "":
		return store.Object{}, folderErr
	case !likelyFile:
		file, fileErr = b.head(ctx, path)
	}
	if fileErr != nil {
		// The answer to a listing says why, which that to a HEAD cannot.
		return store.Object{}, cmp.Or(folderErr, fileErr)
	}
	return file, nil
}

// listingNotFound explains an answer that no store gives for a bucket that it has.
func (b *bucket) listingNotFound() error {
	return fmt.Errorf("the endpoint %s answered a listing with 404: the bucket is missing or private, or the endpoint is of another kind", b.requester.server)
}

// isFinal reports whether an error leaves no point in asking another way.
func isFinal(err error) bool {
	if _, ok := errors.AsType[credentialsError](err); ok {
		return true
	}
	// A store with real folders refuses to list below a file.
	if response, ok := errors.AsType[*ResponseError](err); ok {
		return response.Status != http.StatusBadRequest && response.Status != http.StatusConflict
	}
	return err != nil && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, store.ErrDenied)
}

func (b *bucket) head(ctx context.Context, key string) (store.Object, error) {
	o, err := fetch(ctx, &b.requester, func(ctx context.Context, credentials store.Credentials) (store.Object, error) {
		return b.service.Head(ctx, credentials, key)
	})
	if err != nil {
		return store.Object{}, err
	}
	if o.Dir {
		o = store.Object{Dir: true}
	}
	o.Store, o.Path = b, key
	return o, nil
}

func prefixOf(folder string) string {
	if folder == "" {
		return ""
	}
	return folder + "/"
}

// list returns the next page that holds a key, or the last one. Services may send empty
// pages in the middle of a listing.
func (b *bucket) list(ctx context.Context, request ListRequest) (Listing, error) {
	lister, ok := b.service.(Lister)
	if !ok {
		return Listing{}, errNoListing
	}
	for {
		page, err := fetch(ctx, &b.requester, func(ctx context.Context, credentials store.Credentials) (Listing, error) {
			return lister.List(ctx, credentials, request)
		})
		if err == nil && page.Next != "" && page.Next == request.Token {
			err = fmt.Errorf("the endpoint %s cut a listing short and gave no way to continue it", b.requester.server)
		}
		if err != nil || len(page.Entries) > 0 || page.Next == "" {
			return page, err
		}
		request.Token = page.Next
	}
}

func (b *bucket) Page(ctx context.Context, q store.Query) ([]store.Object, string, error) {
	request := ListRequest{Prefix: prefixOf(q.Folder), Deep: q.Deep, Token: q.Token, Limit: q.Limit}
	if q.After != "" {
		request.After = request.Prefix + q.After
	}
	for {
		page, err := b.list(ctx, request)
		if errors.Is(err, store.ErrNotFound) {
			// A missing folder lists as empty, so this must not be taken for one.
			err = b.listingNotFound()
		}
		if err != nil {
			return nil, "", b.withURL(q.Folder, err)
		}
		if entries := b.entriesOf(page, request); len(entries) > 0 || page.Next == "" {
			return entries, page.Next, nil
		}
		request.Token = page.Next
	}
}

// entriesOf turns keys into the files and folders that were asked for.
func (b *bucket) entriesOf(page Listing, request ListRequest) []store.Object {
	entries := page.Entries[:0]
	for _, o := range page.Entries {
		if path, isMarker := strings.CutSuffix(o.Path, "/"); isMarker || o.Dir {
			o = store.Object{Path: path, Dir: true}
		}
		if strings.HasPrefix(o.Path, request.Prefix) && o.Path > max(request.Prefix, request.After) && (!o.Dir || !request.Deep) {
			o.Store = b
			entries = append(entries, o)
		}
	}
	return entries
}

func (b *bucket) List(ctx context.Context, folder, after string) ([]store.Object, error) {
	var entries []store.Object
	q := store.Query{Folder: folder, After: after}
	for {
		page, next, err := b.Page(ctx, q)
		if err != nil {
			return nil, err
		}
		entries = append(entries, page...)
		if next == "" {
			break
		}
		q.Token = next
	}
	slices.SortStableFunc(entries, func(a, b store.Object) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(entries), nil // a folder may come as both a marker and a prefix
}
