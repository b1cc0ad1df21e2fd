package delta

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"prunefs/scan"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// The actions that name changed rows.
const (
	addAction    = "add"
	removeAction = "remove"
	cdcAction    = "cdc" // a change file, whose rows each say what happened to them
)

// commitChanges is what one commit says about changed rows.
type commitChanges struct {
	version  int64
	time     int64  // in milliseconds
	metadata string // the metaData action, if it has one
	// byKind leaves out the adds and removes that only move rows, as a compaction's do.
	byKind map[string][]*changeAction
}

type changeAction struct {
	kind, name      string
	size            int64
	partitionValues string
	partition       *partition // if set, it stands in for partitionValues
	deletions       *deletionVector
}

func (s *Snapshot) readChanges(ctx context.Context, commit datedCommit) (_ *commitChanges, err error) {
	found := &commitChanges{version: commit.version, byKind: map[string][]*changeAction{}}
	found.time, err = s.timeOf(ctx, commit)
	if err != nil {
		return nil, err
	}
	for _, p := range splitIntoRanges([]logFile{commit.logFile}) {
		err := s.log.readRange(ctx, p, func(lines string) error {
			return parseActions(lines, func(c *cursor, kind string) { found.parse(s.log, c, kind) })
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.log.folder.URL(), err)
		}
	}
	return found, nil
}

func (found *commitChanges) parse(log *tableLog, c *cursor, kind string) {
	if kind != addAction && kind != removeAction && kind != cdcAction {
		if text := c.find(nil); kind == "metaData" && text != "" {
			found.metadata = strings.Clone(text)
		}
		return
	}
	action, changesData := &changeAction{kind: strings.Clone(kind), size: scan.Unknown}, true
	present := c.object(func(key string) {
		switch key {
		case "path":
			action.name = strings.Clone(c.string())
		case "size":
			action.size = c.integer(scan.Unknown)
		case "partitionValues":
			action.partitionValues = strings.Clone(c.find(nil))
		case "deletionVector":
			action.deletions = parseDeletionVector(c)
		case "dataChange":
			changesData = c.raw() != "false"
		default:
			c.raw()
		}
	})
	switch {
	case present && action.name == "":
		c.fail(errNoPath)
	case present && (changesData || kind == cdcAction):
		action.name = log.canonical(action.name)
		found.byKind[action.kind] = append(found.byKind[action.kind], action)
	}
}

// actions returns those that count. Change files, where a commit has any, tell all.
func (found *commitChanges) actions() []*changeAction {
	if files := found.byKind[cdcAction]; len(files) > 0 {
		return files
	}
	return slices.Concat(found.byKind[removeAction], found.byKind[addAction])
}

// files returns the commit's part of the feed that ends with a snapshot. Deletes come before
// inserts, so that a reader can apply the rows in order.
func (found *commitChanges) files(last *Snapshot) (files []table.File) {
	actions := found.actions()
	slices.SortStableFunc(actions, func(a, b *changeAction) int {
		return cmp.Or(cmp.Compare(b.kind, a.kind), cmp.Compare(a.name, b.name))
	})
	// A file that is both removed and added has only had its deletion vector replaced.
	named := map[[2]string]*changeAction{}
	for _, action := range actions {
		named[[2]string{action.kind, action.name}] = action
	}
	for _, action := range actions {
		file := found.file(last, action)
		file.Deletions = last.deletionsOf(action, file)
		if action.kind == cdcAction {
			files = append(files, file)
			continue
		}
		change, opposite := "insert", removeAction
		if action.kind == removeAction {
			change, opposite = "delete", addAction
		}
		// Spark leaves a column of nulls by this name in data files.
		file.Constants = map[int]vector.Value{len(last.Table.Fields): {Text: change}}
		if other := named[[2]string{opposite, action.name}]; other != nil {
			if other.deletions == nil {
				continue
			}
			file.Deletions = onlyDeletedBy(last.deletionsOf(other, file), file.Deletions)
		}
		files = append(files, file)
	}
	return files
}

func (found *commitChanges) file(last *Snapshot, action *changeAction) table.File {
	partition := action.partition
	if partition == nil {
		partition = last.state.schema.parsePartition(action.partitionValues)
	}
	file := last.log.dataFile(last.source.Prefix, action.name, partition)
	file.Partition = append(slices.Clip(file.Partition), vector.Value{Int: found.version}, vector.Value{Int: found.time * 1000})
	// With no count of rows even count opens the file, and so notices if it was vacuumed.
	file.Rows, file.Object.Size, file.Object.ModTime = scan.Unknown, action.size, time.UnixMilli(found.time)
	return file
}

func (s *Snapshot) deletionsOf(action *changeAction, file table.File) *table.Deletions {
	if action.deletions == nil {
		return nil
	}
	return s.log.deletions(action.deletions, s.state.schema.tableID, file.Object, scan.Unknown)
}

// onlyDeletedBy hides all of a file's rows but those that one vector deletes and another,
// which may be nil, does not.
func onlyDeletedBy(one, other *table.Deletions) *table.Deletions {
	only := &table.Deletions{ID: "only " + one.ID, Count: scan.Unknown, Inverted: true, Load: one.Load}
	if other != nil {
		only.ID += " less " + other.ID
		only.Load = func(ctx context.Context) (*roaring64.Bitmap, error) {
			rows, err := one.Load(ctx)
			if err != nil {
				return nil, err
			}
			others, err := other.Load(ctx)
			if err != nil {
				return nil, err
			}
			return roaring64.AndNot(rows, others), nil
		}
	}
	return only
}
