package glue

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/parallel"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/table/folder"
	"prunefs/scan/vector"
)

// fileList is the files of some partitions of a hiveTable, in row order. It never changes.
type fileList struct {
	files    []dataFile
	folder   store.Object // the table's own, if it may be read
	firstKey int          // the position of the first partition column

	partitions, partitionsListed int
	digest                       xxh3.Uint128
	modTime                      time.Time
	size                         int64
}

// dataFile is a file of a partition or, if the partition cannot be read, stands for all of them.
type dataFile struct {
	object    store.Object
	partition *partition
}

func (l *fileList) Len() int { return len(l.files) }

func (l *fileList) File(i int) table.File {
	f := l.files[i]
	name, _ := table.Below(l.folder, f.object.URL())
	return table.File{Name: name, Object: f.object, Partition: f.partition.values, Rows: scan.Unknown, Err: f.object.Err}
}

func (l *fileList) Bounds(c *expr.Column) func(file int) expr.Bounds {
	k := c.Index - l.firstKey
	if k < 0 {
		return nil
	}
	return func(i int) expr.Bounds {
		p := l.files[i].partition
		if p.unparsed {
			return expr.Bounds{}
		}
		bounds := expr.ConstantBounds(p.values[k], scan.Unknown)
		bounds.Values = vector.Of(c.Type(), p.values[k])
		return bounds
	}
}

// listFiles lists the partitions that a filter, which may be nil, does not rule out.
func (t *hiveTable) listFiles(ctx context.Context, filter *table.PartitionFilter) (*fileList, error) {
	all, err := t.partitions(ctx)
	if err != nil {
		return nil, err
	}
	kept := all
	if filter != nil {
		if skip := filter.Bind(t.keys); skip != nil {
			kept = slices.DeleteFunc(slices.Clone(all), func(p *partition) bool { return !p.unparsed && skip(p.values) })
		}
	}
	l := &fileList{firstKey: len(t.fields) - len(t.keys), partitions: len(all), partitionsListed: len(kept)}
	if own, err := locate(t.locator, t.definition.StorageDescriptor.Location); err == nil {
		l.folder = own
	}
	found, err := t.listPartitions(ctx, l.folder, kept, len(all))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", describe(t.path), err)
	}
	digest := xxh3.New()
	for i, p := range kept {
		fmt.Fprintf(digest, "%q\n", p.spelled)
		for _, o := range found[i] {
			fmt.Fprintln(digest, o.Identity(), o.Err)
			l.files, l.size = append(l.files, dataFile{o, p}), l.size+int64(160+len(o.Path)+len(o.Version))
			if o.ModTime.After(l.modTime) {
				l.modTime = o.ModTime
			}
		}
	}
	l.digest = digest.Sum128()
	return l, nil
}

// listPartitions returns the files of each of some partitions, out of a total.
func (t *hiveTable) listPartitions(ctx context.Context, own store.Object, partitions []*partition, total int) ([][]store.Object, error) {
	found, inside := make([][]store.Object, len(partitions)), map[string][]int{}
	var alone []int
	// A request lists one partition, or a thousand files of the whole table.
	together := len(partitions) > t.lake.Env.Parallelism(true) && len(partitions) > total/10
	for i, p := range partitions {
		if rest, ok := table.Below(own, p.folder.URL()); together && ok && p.folder.Err == nil && !folder.HasHiddenPart(rest) {
			inside[p.folder.Path] = append(inside[p.folder.Path], i)
		} else {
			alone = append(alone, i)
		}
	}
	if len(inside) > 0 {
		files, err := folder.DataFiles(ctx, t.lake, own)
		if err != nil {
			return nil, err
		}
		for _, o := range files {
			for end, c := range o.Path {
				if c != '/' {
					continue
				}
				for _, i := range inside[o.Path[:end]] {
					found[i] = append(found[i], o)
				}
			}
		}
	} else if len(partitions) > 0 && len(t.keys) > 0 && partitions[0].folder.Err == nil {
		if err := folder.CheckUnmanaged(ctx, t.lake, partitions[0].folder); err != nil {
			return nil, err
		}
	}
	return found, parallel.Each(ctx, len(alone), t.lake.Env.Parallelism(true), func(ctx context.Context, n int) (err error) {
		i := alone[n]
		if dir := partitions[i].folder; dir.Err != nil {
			found[i] = []store.Object{dir}
		} else {
			found[i], err = folder.DataFiles(ctx, t.lake, dir)
		}
		return err
	})
}
