package dataset

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"prunefs/scan"
	"prunefs/scan/lazyregexp"
	"prunefs/scan/table"
	"prunefs/scan/text"
	"prunefs/scan/vector"
	"prunefs/views/bind"
	"prunefs/views/route"
)

// hiveNull is how Hive spells a null in a folder's name.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// naming names the parts of one version of a view. Nothing in a name is particular
// to a machine or a mount.
type naming struct {
	directory []string
	query     *bind.Query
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

func newNaming(ctx context.Context, r *route.Route, q *bind.Query) (*naming, error) {
	q, err := q.WithFiles(ctx)
	if err != nil {
		return nil, err
	}
	fields := q.Checked.Plan.Fields()
	d := &naming{directory: r.Directory(), query: q, stored: scan.IndexesOf(scan.ColumnsOf(fields))}
	for k, source := range q.Snapshot.Partitions {
		i := q.Checked.PositionOf(source)
		// A Parquet file needs a column.
		if r.Dataset[0] == route.Hive && !q.Checked.MixesFiles && i >= 0 && len(d.stored) > 1 {
			d.keys = append(d.keys, hiveKey{fields[i], k})
			d.stored = slices.DeleteFunc(d.stored, func(stored int) bool { return stored == i })
		}
	}
	hash := sha256.New()
	fmt.Fprintln(hash, d.stored)
	if err := q.Describe(ctx, hash); err != nil {
		return nil, err
	}
	d.seed = string(hash.Sum(nil))
	d.whole, err = q.FilesHash(ctx)
	return d, err
}

// hashOf leaves out the file's position, which other files' commits change.
func (d *naming) hashOf(p span) string {
	const hashBytes = 12
	hash := sha256.New()
	fmt.Fprintln(hash, d.seed, p.rowGroup)
	if p.file == wholeView {
		fmt.Fprint(hash, d.whole)
	} else {
		bind.DescribeFile(hash, d.query.Snapshot.Files.File(p.file))
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:hashBytes])
}

// pathOf returns a part's path inside the dataset.
func (d *naming) pathOf(p span) string {
	name := fmt.Sprintf("part-%06d-%05d-%s.parquet", max(p.file, 0), p.rowGroup, d.hashOf(p))
	if p.file == wholeView {
		return name
	}
	return d.folderOf(d.query.Snapshot.Files.File(p.file)) + name
}

var partName = lazyregexp.New(`^part-(\d{6,9})-(\d{5,9})-([0-9a-f]+)\.parquet$`)

func parsePartName(name string) (p span, hash string, ok bool) {
	match := partName().FindStringSubmatch(name)
	if match == nil {
		return span{}, "", false
	}
	p.file, _ = strconv.Atoi(match[1])
	p.rowGroup, _ = strconv.Atoi(match[2])
	return p, match[3], true
}

// folderOf returns the folders of a file's parts, each followed by a slash.
func (d *naming) folderOf(f table.File) string {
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

// checkFolders fails if the folders of a file's parts could not be listed.
func (d *naming) checkFolders(f table.File) error {
	// This is the longest name that every kernel takes from a file system.
	const maxNameBytes = 1024
	for i, name := range strings.Split(d.folderOf(f), "/") {
		if len(name) > maxNameBytes {
			return route.BadArgument(fmt.Errorf("%s has a value too long to name a folder of hive/ (the limit is %d bytes); use parts/, which keeps it in the files",
				d.keys[i].field.Name, maxNameBytes))
		}
	}
	return nil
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
