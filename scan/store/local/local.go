package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"prunefs/scan/store"

	"golang.org/x/sys/unix"
)

var errSpecial = fmt.Errorf("%w: a pipe, socket or device is not data", store.ErrNotFound)

type local struct {
	store.ChangeTracker
	system
	excluded []string // link-free
	pins     store.VersionPins[string]
}

// New returns the local file system without the excluded folders, which it never
// touches by any path. They need not exist yet. Links are followed, but listings leave
// out those that go round in a circle, the mount points of other prunefs daemons, and
// whatever is neither a file nor a folder.
func New(excluded ...string) store.Store { return newOn(nativeSystem(), excluded...) }

func newOn(system system, excluded ...string) *local {
	l := &local{system: system}
	for _, folder := range excluded {
		if folder != "" {
			resolved, _ := l.resolve("/", store.Absolute(folder))
			l.excluded = append(l.excluded, resolved)
		}
	}
	return l
}

func (*local) URL(path string) string { return path }

func (*local) ID() string { return "" }

func (*local) Remote() bool { return false }

func (l *local) Stat(_ context.Context, path string) (store.Object, error) {
	if !filepath.IsAbs(path) {
		return store.Object{}, fmt.Errorf("%s: not an absolute path", path)
	}
	var st unix.Stat_t
	if err := l.stat(path, &st); err != nil {
		return store.Object{}, localError(path, err)
	}
	return l.object(path, &st)
}

func (l *local) object(path string, st *unix.Stat_t) (store.Object, error) {
	o := store.Object{Store: l, Path: path, ModTime: time.Unix(st.Mtim.Unix())}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		o.Dir = true
	case unix.S_IFREG:
		o.Size, o.Version = st.Size, version(st)
	default:
		return store.Object{}, localError(path, errSpecial)
	}
	return o, nil
}

// version includes the change time, which no program can set back.
func version(st *unix.Stat_t) string {
	text := make([]byte, 0, 64)
	for _, n := range [...]int64{int64(st.Ino), st.Size, st.Mtim.Nano(), st.Ctim.Nano()} {
		text = append(strconv.AppendInt(text, n, 36), '.')
	}
	return string(text)
}

func (l *local) List(ctx context.Context, folder, after string) ([]store.Object, error) {
	dir, err := l.open(folder, unix.O_DIRECTORY)
	if err != nil {
		return nil, localError(folder, err)
	}
	defer dir.Close()
	store.MeterOf(ctx).Requests.Add(1)
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, localError(folder, err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name <= after })
	slices.Sort(names)
	var own unix.Stat_t
	if err := unix.Fstat(int(dir.Fd()), &own); err != nil {
		return nil, localError(folder, err)
	}
	entries := make([]store.Object, 0, len(names))
	for _, name := range names {
		if o, ok := l.entry(dir, &own, folder, name); ok {
			entries = append(entries, o)
		}
	}
	return entries, ctx.Err()
}

// entry describes one name in the open folder, unless listings leave it out.
func (l *local) entry(dir *os.File, dirStat *unix.Stat_t, folder, name string) (store.Object, bool) {
	path := store.Join(folder, name)
	if l.isExcluded(store.Join(dir.Name(), name)) {
		return store.Object{}, false
	}
	var st unix.Stat_t
	err := unix.Fstatat(int(dir.Fd()), name, &st, unix.AT_SYMLINK_NOFOLLOW)
	mounted := err != nil || st.Mode&unix.S_IFMT == unix.S_IFDIR && st.Dev != dirStat.Dev
	if errors.Is(err, fs.ErrNotExist) || mounted && isPrunefsMount(store.Join(dir.Name(), name)) {
		return store.Object{}, false
	}
	if err == nil && st.Mode&unix.S_IFMT == unix.S_IFLNK {
		var target string
		target, err = l.resolve(dir.Name(), name)
		if err == nil {
			err = unix.Lstat(target, &st)
		}
		if errors.Is(err, errExcluded) || errors.Is(err, syscall.ELOOP) ||
			st.Mode&unix.S_IFMT == unix.S_IFDIR && l.leadsBack(folder, target) {
			return store.Object{}, false
		}
		if errors.Is(err, fs.ErrNotExist) {
			return store.Object{Store: l, Path: path, Err: fmt.Errorf("%s: a link to %s, which does not exist", path, target)}, true
		}
	}
	if err != nil {
		return store.Object{Store: l, Path: path, Err: localError(path, err)}, true
	}
	o, err := l.object(path, &st)
	return o, err == nil
}

// open returns a file whose Name is its link-free path.
func (l *local) open(path string, flags int) (*os.File, error) {
	// Without O_NONBLOCK, opening a pipe that took a file's place would never return.
	fd, resolved, err := l.openFD(path, unix.O_RDONLY|unix.O_NONBLOCK|flags)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), resolved), nil
}

// Identify looks at the file, which is cheap here, and pins later reads to what it saw.
func (l *local) Identify(o store.Object) string {
	now, _ := l.Stat(context.Background(), o.Path)
	return l.pins.Update(o, func(string) string { return now.Version })
}

func (l *local) Open(_ context.Context, o store.Object) (store.Reader, error) {
	if o.Err != nil {
		return nil, o.Err
	}
	file, err := l.open(o.Path, 0)
	if errors.Is(err, fs.ErrNotExist) && o.Version != "" {
		return nil, l.NoteChange(fmt.Errorf("%s: %w: it was removed", o.Path, store.ErrChanged))
	}
	if err != nil {
		return nil, localError(o.Path, err)
	}
	r := &localReader{store: l, object: o, file: file, fd: int(file.Fd())}
	if err := l.checkOpened(r); err != nil {
		_ = file.Close()
		return nil, l.NoteChange(err)
	}
	return r, nil
}

func (l *local) checkOpened(r *localReader) error {
	o := r.object
	if err := unix.Fstat(r.fd, &r.opened); err != nil {
		return localError(o.Path, err)
	}
	found, wanted := version(&r.opened), o.Version
	if wanted == "" {
		if r.opened.Mode&unix.S_IFMT != unix.S_IFREG {
			return fmt.Errorf("%s: not a regular file", o.Path)
		}
		if r.opened.Size != o.Size {
			return o.WrongSize(r.opened.Size)
		}
		wanted = o.Seen
		if wanted == "" {
			wanted = l.pins.Update(o, func(known string) string { return cmp.Or(known, found) })
		}
	}
	if found != wanted {
		return localError(o.Path, store.ErrChanged)
	}
	return nil
}

type localReader struct {
	store  *local
	object store.Object
	file   *os.File
	fd     int
	opened unix.Stat_t
}

func (r *localReader) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := cmp.Or(ctx.Err(), r.object.CheckRange(offset, len(p))); err != nil {
		return err
	}
	n, err := r.file.ReadAt(p, offset)
	meter := store.MeterOf(ctx)
	meter.Requests.Add(1)
	meter.Bytes.Add(int64(n))
	if errors.Is(err, io.EOF) {
		err = store.ErrChanged
	}
	if err == nil {
		err = r.checkUnchanged()
	}
	if err != nil {
		return localError(r.object.Path, r.store.NoteChange(err))
	}
	return nil
}

// checkUnchanged follows the read, because a write sets the times before the bytes.
func (r *localReader) checkUnchanged() error {
	var now unix.Stat_t
	if err := unix.Fstat(r.fd, &now); err != nil {
		return err
	}
	// Losing its last name moves a file's change time, but leaves its bytes alone.
	if now.Size != r.opened.Size || now.Mtim != r.opened.Mtim || now.Ctim != r.opened.Ctim && now.Nlink > 0 {
		return store.ErrChanged
	}
	return nil
}

func (r *localReader) Close() error { return r.file.Close() }

// localError names the file as the caller spelt it, with the cause in this package's terms.
func localError(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ENAMETOOLONG):
		err = store.ErrNotFound
	case errors.Is(err, fs.ErrPermission):
		err = store.ErrDenied
	}
	return fmt.Errorf("%s: %w", path, err)
}
