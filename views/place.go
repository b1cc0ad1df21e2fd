package views

import (
	"context"
	"path"
	"slices"
	"strings"

	"prunefs/scan/folder"
	"prunefs/views/grammar"
)

// kind says what sort of table a place is.
type kind uint8

const (
	kindNothing   kind = iota // the root of a mount with no source
	kindDirectory             // a folder or a Delta table; classify tells which
	kindFolder
	kindDelta
	kindFile
	kindList // a glob, or several sources under one name
)

// place is a real entry of the tree. Each walk has its own copy.
type place struct {
	kind kind
	path []string // from the root
	at   folder.Place
	list *folder.Source // of a kindList
	rules
}

// rules are the options of a table, and the catalog that looks as often as they say.
type rules struct {
	Options
	catalog *folder.Catalog
}

// title names the place in messages.
func (p *place) title() string {
	switch {
	case len(p.path) > 0:
		return strings.Join(p.path, "/")
	case p.kind == kindNothing || p.kind == kindList:
		return "the mount's root"
	}
	name, _ := folder.Stem(path.Base(p.at.URL()))
	return name
}

func (p *place) hasEntries() bool { return len(p.path) == 0 || p.kind == kindFolder }

// isTable reports whether the place lists outputs and steps, as a folder does not.
func (p *place) isTable() bool { return p.kind != kindFolder && p.kind != kindNothing }

func kindOf(at folder.Place) kind {
	if at.Dir {
		return kindDirectory
	}
	return kindFile
}

// classify learns whether a directory is a Delta table. That costs a listing, so
// it is put off until something inside the directory is wanted.
func (p *place) classify(ctx context.Context, catalog *folder.Catalog) error {
	if p.kind != kindDirectory {
		return nil
	}
	isDelta, err := catalog.IsDelta(ctx, p.at)
	if p.kind = kindFolder; isDelta {
		p.kind = kindDelta
	}
	return err
}

// newRules returns the rules for some options.
func (t *Tree) newRules(options Options) rules {
	return rules{options, folder.NewCatalog(t.env, options.Refresh, options.Pin)}
}

// rulesFor returns the rules of the entry at a path whose parent has the given ones.
// An override may name a Parquet file with or without its extension.
func (t *Tree) rulesFor(entry []string, at folder.Place, inherited rules) rules {
	if len(t.overrides) == 0 {
		return inherited
	}
	names := []string{at.Name()}
	if stem, _ := folder.Stem(at.Name()); !at.Dir {
		names = append(names, stem)
	}
	for _, name := range names {
		if found, ok := t.overrides[path.Join(path.Join(entry[:len(entry)-1]...), name)]; ok {
			return found
		}
	}
	return inherited
}

// findFresh is the finder that keeps each table's promise of freshness.
func (t *Tree) findFresh(ctx context.Context, parent *place, name string) (*place, error) {
	return t.find(ctx, parent.catalog, parent, name)
}

// findKnown is the finder that trusts any earlier listing, however old.
func (t *Tree) findKnown(ctx context.Context, parent *place, name string) (*place, error) {
	return t.find(ctx, t.anyAge, parent, name)
}

// find takes a name as written and then decoded, so that year%3D2024 names the folder
// year=2024 without looking like a partition to a client.
func (t *Tree) find(ctx context.Context, catalog *folder.Catalog, parent *place, name string) (*place, error) {
	for _, spelling := range spellings(name) {
		if child, err := t.findExact(ctx, catalog, parent, spelling); child != nil || err != nil {
			return child, err
		}
	}
	return nil, nil
}

// spellings returns what a segment may stand for. The real name may hold escapes of its
// own, as city=New%20York does, so its first sign alone is decoded first.
func spellings(segment string) []string {
	key, value, escaped := strings.Cut(strings.Replace(segment, "%3d", "%3D", 1), "%3D")
	if !escaped {
		return slices.Compact([]string{segment, grammar.Unescape(segment)})
	}
	return slices.Compact([]string{segment, key + "=" + value, grammar.Unescape(segment)})
}

func (t *Tree) findExact(ctx context.Context, catalog *folder.Catalog, parent *place, name string) (*place, error) {
	if attached := t.attached[name]; attached != nil && len(parent.path) == 0 {
		child := *attached
		return &child, nil
	}
	if err := parent.classify(ctx, catalog); err != nil || parent.kind != kindFolder {
		return nil, err
	}
	at, found, err := catalog.Find(ctx, parent.at, name)
	if err != nil || !found {
		return nil, err
	}
	entry := append(slices.Clip(parent.path), name)
	return &place{kind: kindOf(at), path: entry, at: at, rules: t.rulesFor(entry, at, parent.rules)}, nil
}
