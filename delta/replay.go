package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"prunefs/scan/parallel"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// state is a table at one version, as it is cached. It never changes.
type state struct {
	version  int64
	lastFile store.Object // the log file that ends this version
	identity string
	size     int64 // about how many bytes it holds

	protocol, metadata string // as JSON
	schema             *schema
	fields             []vector.Field // see tableFields
	fileSet
	partitions [][]*partition // for each block, its partitionValues parsed
}

// checkLastFile fails unless the log is still the one that the state was made from.
func (s *state) checkLastFile(ctx context.Context) error {
	now, err := s.lastFile.Store.Stat(ctx, s.lastFile.Path)
	if errors.Is(err, store.ErrNotFound) || err == nil && now.Identity() != s.lastFile.Identity() {
		return s.errReplaced()
	}
	return err
}

func (s *state) errReplaced() error {
	return fmt.Errorf("%s %w: the table was replaced or its log cleaned up", s.lastFile.URL(), store.ErrChanged)
}

// replay applies a segment to base, which is nil to start from nothing.
func (l *tableLog) replay(ctx context.Context, base *state, files *segment) (*state, error) {
	news, err := l.readSegment(ctx, files)
	if err != nil {
		return nil, err
	}
	for _, file := range files.commits {
		if file.first < file.version {
			if err := l.checkCompaction(ctx, file, news.blocks); err != nil {
				return nil, err
			}
		}
	}
	return l.apply(ctx, base, files, news)
}

// checkCompaction refuses one whose writer joined the commits without reconciling
// them, since nothing then says which action on a file is the newest.
func (l *tableLog) checkCompaction(ctx context.Context, file logFile, blocks []*block) error {
	var own fileSet
	actions := 0
	for _, b := range blocks {
		if b.version == file.version {
			own.blocks, actions = append(own.blocks, b), actions+b.len()
		}
	}
	distinct, err := own.reconcile(ctx, l.env.Budget, 0)
	if err == nil && len(distinct) < actions {
		return fmt.Errorf("some of versions %d to %d are missing, and %s cannot stand in: it has several actions for one file",
			file.first, file.version, nameInTable(file.Object))
	}
	return err
}

// apply makes the state that a segment's changes lead to.
func (l *tableLog) apply(ctx context.Context, base *state, files *segment, news changes) (s *state, err error) {
	if base == nil {
		base = &state{}
	}
	s = &state{
		version: files.version, lastFile: files.lastFile, schema: base.schema,
		protocol: cmp.Or(news.protocol, base.protocol), metadata: cmp.Or(news.metadata, base.metadata),
	}
	if s.schema == nil || s.protocol != base.protocol || s.metadata != base.metadata {
		s.schema, err = parseSchema(s.protocol, s.metadata)
		if err != nil {
			return nil, fmt.Errorf("version %d %w", s.version, err)
		}
	}
	s.identity = fmt.Sprint("delta ", s.schema.tableID, " ", s.version, " ", s.lastFile.Identity())
	s.fileSet, err = base.apply(ctx, l.env.Budget, news.blocks)
	if err != nil {
		return nil, err
	}
	s.size = s.parsePartitions(base) + int64(8*cap(s.files)+4*len(s.metadata))
	s.fields = s.tableFields()
	for _, b := range s.blocks {
		s.size += b.size()
	}
	return s, nil
}

// readSegment reads a checkpoint and the commits after it, all at the same time.
func (l *tableLog) readSegment(ctx context.Context, files *segment) (changes, error) {
	var start, commits changes
	err := parallel.Each(ctx, 2, 2, func(ctx context.Context, i int) (err error) {
		if i == 1 {
			commits, err = l.readJSON(ctx, files.commits)
		} else if files.checkpoint != nil {
			start, err = l.readCheckpoint(ctx, files.checkpoint)
		}
		return err
	})
	start.append(commits)
	return start, err
}

// readJSON reads log files that have an action on each line.
func (l *tableLog) readJSON(ctx context.Context, files []logFile) (changes, error) {
	ranges := splitIntoRanges(files)
	return l.gather(ctx, len(ranges), func(ctx context.Context, i int) (found changes, err error) {
		err = l.readRange(ctx, ranges[i], func(lines string) error {
			parser := l.newParser(ranges[i].file.version)
			err := parser.parseLines(lines)
			found = parser.finish()
			return err
		})
		return found, err
	})
}

// gather reads n parts of a log in parallel, and joins them in order.
func (l *tableLog) gather(ctx context.Context, n int, read func(context.Context, int) (changes, error)) (changes, error) {
	parts := make([]changes, n)
	err := l.inParallel(ctx, n, func(ctx context.Context, i int) (err error) {
		parts[i], err = read(ctx, i)
		return err
	})
	var all changes
	for _, part := range parts {
		all.append(part)
	}
	return all, err
}
