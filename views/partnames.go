package views

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"prunefs/metacache"
	"prunefs/scan/expr"
	"prunefs/scan/table"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// hiveNull is how Hive spells a null in a folder's name.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// dataset names the parts of one version of a view. Nothing in a name is particular
// to a machine or a mount.
type dataset struct {
	directory []string
	query     *query
	keys      []hiveKey
	stored    []int  // the view's columns that are in the files
	seed      string // covers all that a part's bytes depend on but its own file
	whole     string // covers all the files
}

// hiveKey is a column of the view that is a level of folders.
type hiveKey struct {
	field     vector.Field
	partition int // in the table's Partitions
}

func (t *Tree) newDataset(ctx context.Context, r *route, q *query) (*dataset, error) {
	d := &dataset{directory: r.directory(), query: q}
	rows := q.checked
	for i := range rows.columns {
		d.stored = append(d.stored, i)
	}
	for k, source := range q.table.Partitions {
		i := slices.IndexFunc(rows.columns, func(c column) bool { return c.source == source })
		// A Parquet file needs a column.
		if r.dataset[0] == wordHive && !rows.mixesFiles && i >= 0 && len(d.stored) > 1 {
			d.keys = append(d.keys, hiveKey{rows.fields()[i], k})
			d.stored = slices.DeleteFunc(d.stored, func(stored int) bool { return stored == i })
		}
	}
	hash := sha256.New()
	fmt.Fprintln(hash, d.stored)
	err := t.describe(ctx, hash, q)
	if err == nil {
		d.seed = string(hash.Sum(nil))
		d.whole, err = t.filesHash(ctx, q.table)
	}
	return d, err
}

// describe writes what the bytes of a view depend on, apart from its own table's files.
func (t *Tree) describe(ctx context.Context, w io.Writer, q *query) error {
	fmt.Fprintln(w, q.view.table.PushdownFilters, q.table.MatchByID, q.table.Partitions)
	describeFields(w, q.table.Fields)
	for i, s := range q.view.steps {
		fmt.Fprintf(w, "%q %q %v\n", s.word, s.argument, s.sealed)
		if s.word == wordMeta && q.table.Version != "" {
			fmt.Fprintln(w, q.table.Version)
		}
		if inner := q.inner[i]; inner != nil {
			files, err := t.filesHash(ctx, inner.table)
			if err == nil {
				fmt.Fprintf(w, "%x\n", files)
				err = t.describe(ctx, w, inner)
			}
			if err != nil {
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

// describeFile writes what tells one version of a file from another on any machine.
// A local Version does not serve, since it holds an inode number.
func describeFile(w io.Writer, f table.File) {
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

func (t *Tree) filesHash(ctx context.Context, table *table.Snapshot) (string, error) {
	return metacache.Get(ctx, t.env.Cache, "views files "+table.Identity, func(context.Context) (string, int64, error) {
		hash := sha256.New()
		for i := range table.Files.Len() {
			describeFile(hash, table.Files.File(i))
		}
		return string(hash.Sum(nil)), sha256.Size, nil
	})
}

// hashOf leaves out the file's position, which other files' commits change.
func (d *dataset) hashOf(p piece) string {
	const hashBytes = 12
	hash := sha256.New()
	fmt.Fprintln(hash, d.seed, p.rowGroup)
	if p.file == wholeView {
		fmt.Fprint(hash, d.whole)
	} else {
		describeFile(hash, d.query.table.Files.File(p.file))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:hashBytes])
}

// pathOf returns a part's path inside the dataset.
func (d *dataset) pathOf(p piece) string {
	name := fmt.Sprintf("part-%06d-%05d-%s.parquet", max(p.file, 0), p.rowGroup, d.hashOf(p))
	if p.file == wholeView {
		return name
	}
	return d.folderOf(d.query.table.Files.File(p.file)) + name
}

var partName = regexp.MustCompile(`^part-(\d{6,9})-(\d{5,9})-([0-9a-f]+)\.parquet$`)

func parsePartName(name string) (p piece, hash string, ok bool) {
	match := partName.FindStringSubmatch(name)
	if match == nil {
		return piece{}, "", false
	}
	p.file, _ = strconv.Atoi(match[1])
	p.rowGroup, _ = strconv.Atoi(match[2])
	return p, match[3], true
}

// folderOf returns the folders of a file's parts, each followed by a slash.
func (d *dataset) folderOf(f table.File) string {
	var folder strings.Builder
	for _, key := range d.keys {
		spelled := hiveNull
		if f.Err == nil && !f.Partition[key.partition].Null {
			spelled = escapeHive(string(text.Append(nil, key.field.Type, f.Partition[key.partition])))
			// Readers take these for null before they decode.
			if spelled == hiveNull || strings.EqualFold(spelled, "null") {
				spelled = fmt.Sprintf("%%%02X%s", spelled[0], spelled[1:])
			}
		}
		fmt.Fprintf(&folder, "%s=%s/", escapeHive(key.field.Name), spelled)
	}
	return folder.String()
}

// escapeHive percent-encodes the characters that Hive does, and a few that shells mind.
func escapeHive(s string) string {
	var escaped strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{}[]^<>|", c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// onlyFile returns a table of one of another's files.
func onlyFile(table *table.Snapshot, file int) *table.Snapshot {
	one := *table
	one.Files = oneFile{table.Files, file}
	one.Identity = fmt.Sprint(table.Identity, " file ", file)
	return &one
}

type oneFile struct {
	all  table.FileList
	file int
}

func (o oneFile) Len() int            { return 1 }
func (o oneFile) File(int) table.File { return o.all.File(o.file) }

func (o oneFile) Bounds(column *expr.Column) func(int) expr.Bounds {
	bounds := o.all.Bounds(column)
	if bounds == nil {
		return nil
	}
	return func(int) expr.Bounds { return bounds(o.file) }
}
