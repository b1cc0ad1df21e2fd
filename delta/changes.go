package delta

import (
	"context"
	"fmt"
	"slices"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// The change feed of some versions is itself a table.Snapshot: the table's columns and
// three more, over the files that those commits name. So it is scanned, filtered and cut
// into parts like any table. This file puts it together; changes_commit.go reads a commit.

// feedColumns follow the table's own. The last two are partition columns of the feed.
func feedColumns() []vector.Field {
	return []vector.Field{
		{Name: "_change_type", Type: stringType, Nullable: true},
		{Name: "_commit_version", Type: longType},
		{Name: "_commit_timestamp", Type: instantType},
	}
}

// changeFeed returns the rows that a range of versions changed, with the columns of the last.
func (t *deltaTable) changeFeed(ctx context.Context, versions table.Changes) (*table.Snapshot, error) {
	var selector table.Selector
	if versions.To >= 0 {
		selector = table.ByVersion(versions.To)
	}
	last, err := t.selected(ctx, selector)
	if err != nil {
		return nil, err
	}
	if versions.From > last.Version {
		return nil, fmt.Errorf("%w: version %d of %s does not exist; the latest is %d", ErrNoVersion, versions.From, t.source.Name, last.Version)
	}
	feed := *last.Table
	for _, added := range feedColumns() {
		if slices.ContainsFunc(feed.Fields, func(f vector.Field) bool { return f.Name == added.Name }) {
			return nil, requestError("%s has a column of its own named %s, which its change feed would hide", t.source.Name, added.Name)
		}
	}
	own := len(feed.Fields)
	feed.Fields = append(slices.Clone(feed.Fields), feedColumns()...)
	for i := range own {
		feed.Fields[i].Nullable = true // older rows may lack what the newest must have
	}
	feed.Partitions = append(slices.Clip(feed.Partitions), own+1, own+2)
	feed.Identity = fmt.Sprint(feed.Identity, " changes from ", versions.From)
	feed.Notes = append(slices.Clip(feed.Notes), scan.Note{Key: "changes", Value: fmt.Sprintf("versions %d to %d", versions.From, last.Version)})
	feed.Files, err = metacache.Get(ctx, t.env.Cache, feed.Identity, func(ctx context.Context) (*feedFiles, int64, error) {
		files, err := t.changedFiles(ctx, last, versions.From)
		const bytesPerFile = 512
		return &feedFiles{files, feed.Partitions, own}, int64(len(files)) * bytesPerFile, err
	})
	return &feed, err
}

func requestError(format string, args ...any) error {
	return table.NewError(table.ErrRequest, fmt.Sprintf(format, args...))
}

// changedFiles returns the files of the feed from a version up to a snapshot, oldest first.
func (t *deltaTable) changedFiles(ctx context.Context, last *Snapshot, from int64) ([]table.File, error) {
	logged, err := last.commits(ctx)
	if err != nil {
		return nil, err
	}
	for version, i := last.Version, len(logged)-1; version >= from; version, i = version-1, i-1 {
		if i < 0 || logged[i].version != version {
			return nil, fmt.Errorf("%w: version %d of %s was cleaned from the log, so its changes are gone", ErrNoVersion, version, t.source.Name)
		}
	}
	logged = logged[len(logged)-int(last.Version-from+1):]
	commits := make([]*commitChanges, len(logged))
	err = last.log.inParallel(ctx, len(logged), func(ctx context.Context, i int) (err error) {
		commits[i], err = last.readChanges(ctx, logged[i])
		return err
	})
	if err == nil {
		err = t.checkFeed(ctx, last, commits)
	}
	if err != nil {
		return nil, err
	}
	var files []table.File
	for _, commit := range commits {
		if err := t.completeRemoves(ctx, commit); err != nil {
			return nil, err
		}
		files = append(files, commit.files(last)...)
	}
	return files, nil
}

// checkFeed fails unless every commit had the feed on, and columns that the last one can show.
func (t *deltaTable) checkFeed(ctx context.Context, last *Snapshot, commits []*commitChanges) (err error) {
	current := last.state.schema
	if commits[0].metadata == "" && slices.ContainsFunc(commits, func(c *commitChanges) bool { return c.metadata != "" }) {
		first, err := t.Version(ctx, t.source, commits[0].version)
		if err != nil {
			return err
		}
		current = first.state.schema
	}
	for _, commit := range commits {
		before := current
		if commit.metadata != "" {
			current, err = parseSchema(last.state.protocol, commit.metadata)
			if err != nil {
				return fmt.Errorf("%s: version %d %w", t.source.Name, commit.version, err)
			}
		}
		if !current.changeFeed {
			return requestError("the change feed of %s was off at version %d, so its changes were not recorded; it needs the table property delta.enableChangeDataFeed",
				t.source.Name, commit.version)
		}
		if commit != commits[0] && !current.covers(before) {
			return requestError("version %d of %s dropped, retyped or repartitioned a column, so the changes before it do not fit those after; read changes/%d,%d and the rest apart",
				commit.version, t.source.Name, commits[0].version, commit.version-1)
		}
	}
	return nil
}

// covers reports whether rows that were written with an older schema lose nothing in this one.
func (s *schema) covers(older *schema) bool {
	partitions := func(s *schema) (names []string) {
		for _, i := range s.partitions {
			names = append(names, physicalName(s.fields[i]))
		}
		return names
	}
	return slices.Equal(partitions(s), partitions(older)) && coversFields(s.fields, older.fields)
}

func coversFields(newer, older []vector.Field) bool {
	return !slices.ContainsFunc(older, func(old vector.Field) bool {
		i := slices.IndexFunc(newer, func(f vector.Field) bool { return physicalName(f) == physicalName(old) })
		switch {
		case i < 0:
			return true
		case old.Type.Storage() == vector.Nested:
			return newer[i].Type.Kind != old.Type.Kind || !coversFields(newer[i].Type.Fields, old.Type.Fields)
		}
		return !widens(old.Type, newer[i].Type)
	})
}

// completeRemoves finds the size and partition of the removed files whose actions leave
// them out, as old writers' do, in the version before.
func (t *deltaTable) completeRemoves(ctx context.Context, commit *commitChanges) error {
	lacking := map[string]*changeAction{}
	for _, action := range commit.actions() {
		if action.size == scan.Unknown || action.partitionValues == "" && action.kind == removeAction {
			lacking[action.name] = action
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	before, err := t.Version(ctx, t.source, commit.version-1)
	if err != nil {
		return fmt.Errorf("version %d does not describe the files that it removed: %w", commit.version, err)
	}
	for _, e := range before.state.files {
		b := before.state.blocks[e.block]
		if action := lacking[b.names.at(e.row)]; action != nil {
			action.size, action.partition = b.sizes[e.row], before.state.partitionOf(e)
			delete(lacking, action.name)
		}
	}
	for name := range lacking {
		return fmt.Errorf("version %d of %s names the file %s, which has no size and was not in the table", commit.version, t.source.Name, name)
	}
	return nil
}

// feedFiles is the table.FileList of a change feed. The log's statistics are not used.
type feedFiles struct {
	files      []table.File
	partitions []int
	changeType int // the position of that column
}

func (f *feedFiles) Len() int              { return len(f.files) }
func (f *feedFiles) File(i int) table.File { return f.files[i] }

func (f *feedFiles) Bounds(column *expr.Column) func(file int) expr.Bounds {
	partition := slices.Index(f.partitions, column.Index)
	if partition < 0 && column.Index != f.changeType {
		return nil
	}
	return func(i int) expr.Bounds {
		file := &f.files[i]
		value, known := file.Constants[column.Index]
		if partition >= 0 {
			value, known = file.Partition[partition], true
		}
		if !known || file.Err != nil {
			return expr.Bounds{}
		}
		return constantBounds(column.Type(), value, scan.Unknown)
	}
}
