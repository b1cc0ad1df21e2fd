package bind

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"prunefs/metacache"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// This file decides when two results are the same. Nothing is ever invalidated: whatever
// is kept, from the spool's bytes to a join's hash table, is kept under an identity, and
// is stale just when a lookup arrives at another. How often lookups ask the source is the
// table's Refresh.
//
// There are two kinds. Query.Identity is for one running mount, and is cheap. Describe is
// for the names of parts, which must be alike on every machine and in every release.

// identify sets the Identity and ModTime of a query whose inner queries have theirs. It
// goes by the steps and not the path, so it covers what a named view stands for.
func (q *Query) identify() {
	node, hash := q.View.Node, sha256.New()
	fmt.Fprintf(hash, "%q %q %q %v\n", node.Title(), node.Info().ID, q.Snapshot.Identity, node.Options)
	q.ModTime = q.Snapshot.ModTime
	for _, s := range q.View.Steps {
		fmt.Fprintf(hash, "%q %q %v\n", s.Word, s.Argument, s.Sealed)
		if inner := q.inner[s.Inner]; inner != nil {
			fmt.Fprintln(hash, inner.Identity)
			if inner.ModTime.After(q.ModTime) {
				q.ModTime = inner.ModTime
			}
		}
	}
	q.Identity = fmt.Sprintf("%x", hash.Sum(nil))
}

// Describe writes what the bytes of a view depend on, apart from its own table's files.
func (q *Query) Describe(ctx context.Context, w io.Writer) error {
	fmt.Fprintln(w, q.View.Node.Options.PushdownFilters, q.Snapshot.MatchByID, q.Snapshot.Partitions)
	describeFields(w, q.Snapshot.Fields)
	for _, s := range q.View.Steps {
		fmt.Fprintf(w, "%q %q %v\n", s.Word, s.Argument, s.Sealed)
		if s.Word == wordMeta && q.Snapshot.Version != "" {
			fmt.Fprintln(w, q.Snapshot.Version)
		}
		if inner := q.inner[s.Inner]; inner != nil {
			files, err := inner.FilesHash(ctx)
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "%x\n", files)
			if err := inner.Describe(ctx, w); err != nil {
				return err
			}
		}
	}
	return nil
}

func describeFields(w io.Writer, fields []vector.Field) {
	for _, f := range fields {
		fmt.Fprintf(w, "%q %q %d %v %s %q\n", f.Name, f.Physical, f.ID, f.Nullable, f.Type, f.Type.Zone)
		describeFields(w, f.Type.Fields)
	}
}

// DescribeFile writes what tells one version of a file from another on any machine.
// A local Version does not serve, since it holds an inode number.
func DescribeFile(w io.Writer, f table.File) {
	fmt.Fprintf(w, "%q %d %v ", f.Name, f.Object.Size, f.Partition)
	if o := f.Object; o.Version != "" && o.Store.Remote() {
		fmt.Fprint(w, o.Version)
	} else {
		fmt.Fprint(w, o.ModTime.UnixNano())
	}
	if f.Deletions != nil {
		fmt.Fprintf(w, " %q", f.Deletions.ID)
	}
	fmt.Fprintln(w)
}

// FilesHash returns a hash of DescribeFile for all the files of the query's own table.
func (q *Query) FilesHash(ctx context.Context) (string, error) {
	return metacache.Get(ctx, q.binder.lake.Env.Cache, "views files "+q.Snapshot.Identity, func(ctx context.Context) (string, int64, error) {
		snapshot, err := q.Snapshot.WithFiles(ctx, nil)
		if err != nil {
			return "", 0, err
		}
		hash := sha256.New()
		if snapshot.Rows != nil {
			fmt.Fprint(hash, snapshot.Identity)
		}
		for i := range snapshot.Files.Len() {
			DescribeFile(hash, snapshot.Files.File(i))
		}
		return string(hash.Sum(nil)), sha256.Size, nil
	})
}
