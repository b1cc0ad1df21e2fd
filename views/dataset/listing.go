package dataset

import (
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxListings is how many listings stay readable after their source has changed.
	maxListings = 16
	// maxOldParts bounds the parts in all of those but the newest.
	maxOldParts = 100_000
)

// listing is all the parts of one version of a dataset.
type listing struct {
	*naming
	parts   map[string]span    // by path inside the dataset
	folders map[string][]Entry // by path inside the dataset; the top is ""

	walked  time.Time // when the top was last listed; guarded by recentListings
	visited map[string]bool
}

func (l *listing) add(p span) {
	name := l.pathOf(p)
	if _, seen := l.parts[name]; seen {
		return
	}
	l.parts[name] = p
	for dir, known := false, false; name != "" && !known; dir = true {
		parent, base := path.Split(name)
		name = strings.TrimSuffix(parent, "/")
		_, known = l.folders[name]
		l.folders[name] = append(l.folders[name], Entry{Name: base, Dir: dir})
	}
}

// recentListings keeps the latest listings. Readers list a folder and then stat each
// name, and some silently skip a name that has gone. A commit between the two would
// cost them rows, were the old names not served.
type recentListings struct {
	mu       sync.Mutex
	listings []*listing // oldest first
}

// find returns the newest listing of a dataset's directory that accept takes.
// accept runs under the lock.
func (d *recentListings) find(directory []string, accept func(*listing) bool) *listing {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range slices.Backward(d.listings) {
		if slices.Equal(l.directory, directory) && accept(l) {
			return l
		}
	}
	return nil
}

// keep makes l the newest listing. If beginsWalk, its folders are yet to be visited.
func (d *recentListings) keep(l *listing, beginsWalk bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if beginsWalk {
		l.walked, l.visited = time.Now(), map[string]bool{}
	}
	d.listings = slices.DeleteFunc(d.listings, func(old *listing) bool { return old == l })
	var parts int
	for _, old := range d.listings {
		parts += len(old.parts)
	}
	for len(d.listings) >= maxListings || parts > maxOldParts {
		parts -= len(d.listings[0].parts)
		d.listings = slices.Delete(d.listings, 0, 1)
	}
	d.listings = append(d.listings, l)
}
