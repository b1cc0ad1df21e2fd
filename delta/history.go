package delta

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/parquet-go/jsonlite"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/vector"
)

// datedCommit is a commit with its file's time in milliseconds, moved forward if
// need be so that each commit is later than the one before.
type datedCommit struct {
	logFile
	fileTime int64
}

// commits returns those that the log still has, up to the snapshot, oldest first.
func (s *Snapshot) commits(ctx context.Context) ([]datedCommit, error) {
	maxAge := s.source.Refresh
	if s.source.Pin {
		maxAge = metacache.Forever
	}
	key := "delta commits " + s.state.identity
	return metacache.Refresh(ctx, s.log.env.Cache, key, maxAge, func(ctx context.Context, _ []datedCommit) ([]datedCommit, int64, error) {
		files, err := s.log.list(ctx, 0)
		if err != nil {
			return nil, 0, err
		}
		if !files.continues(s.state) {
			return nil, 0, s.state.errReplaced()
		}
		var commits []datedCommit
		var size int64
		for i, file := range files.commits {
			if file.version > s.Version {
				break
			}
			at := file.ModTime.UnixMilli()
			if i > 0 {
				at = max(at, commits[i-1].fileTime+1)
			}
			commits = append(commits, datedCommit{file, at})
			size += int64(128 + len(file.Path) + len(file.Version))
		}
		return commits, size, nil
	})
}

// commitInfo returns a commit's commitInfo action as JSON, or "" if it has none.
func (l *tableLog) commitInfo(ctx context.Context, commit logFile) (string, error) {
	key := "delta commitInfo " + commit.Identity()
	return metacache.Get(ctx, l.env.Cache, key, func(ctx context.Context) (info string, size int64, err error) {
		for _, p := range splitIntoRanges([]logFile{commit}) {
			err = l.readRange(ctx, p, func(lines string) error {
				for line := range strings.Lines(lines) {
					if info == "" && strings.Contains(line, `"commitInfo"`) {
						info = strings.Clone(member(line, "commitInfo"))
					}
				}
				return nil
			})
			if err != nil || info != "" {
				break
			}
		}
		return info, int64(len(info)), err
	})
}

// timeOf returns the time in milliseconds that time travel goes by: the commit's
// own if the table records them, and else its file's.
func (s *Snapshot) timeOf(ctx context.Context, commit datedCommit) (int64, error) {
	if commit.version < s.state.schema.timedFrom {
		return commit.fileTime, nil
	}
	info, err := s.log.commitInfo(ctx, commit.logFile)
	if err != nil {
		return 0, err
	}
	at := parseCount(member(info, "inCommitTimestamp"))
	if at == scan.Unknown {
		return 0, fmt.Errorf("%s has no inCommitTimestamp, though the table has them on", commit.URL())
	}
	return at, nil
}

// versionAt returns the newest version, up to the snapshot's, at or before a time.
func (s *Snapshot) versionAt(ctx context.Context, at time.Time) (int64, error) {
	commits, err := s.commits(ctx)
	if err != nil {
		return 0, err
	}
	// The two clocks need not agree, as after a copy, so each is searched by itself.
	split := sort.Search(len(commits), func(i int) bool { return commits[i].version >= s.state.schema.timedFrom })
	for _, era := range [][]datedCommit{commits[split:], commits[:split]} {
		later := sort.Search(len(era), func(i int) bool {
			var committed int64
			if err == nil {
				committed, err = s.timeOf(ctx, era[i])
			}
			return committed > at.UnixMilli()
		})
		if err != nil {
			return 0, err
		}
		if later > 0 {
			return era[later-1].version, nil
		}
	}
	if len(commits) == 0 {
		return 0, fmt.Errorf("%w: the log of %s has a checkpoint and no commit to take a time from", ErrNoVersion, s.source.Name)
	}
	first, err := s.timeOf(ctx, commits[0])
	if err != nil {
		return 0, err
	}
	return 0, fmt.Errorf("%w: %s has none as of %s; its log starts with version %d at %s", ErrNoVersion, s.source.Name,
		at.UTC().Format(time.RFC3339Nano), commits[0].version, time.UnixMilli(first).UTC().Format(time.RFC3339Nano))
}

var jsonType = &vector.Type{Kind: vector.JSON}

// infoColumns are the columns of the history that come straight from commitInfo.
var infoColumns = []struct {
	name, key string
	typ       *vector.Type
}{
	{"operation", "operation", stringType},
	{"parameters", "operationParameters", jsonType},
	{"metrics", "operationMetrics", jsonType},
	{"read_version", "readVersion", longType},
	{"is_blind_append", "isBlindAppend", vector.BoolType},
	{"user_name", "userName", stringType},
	{"user_metadata", "userMetadata", stringType},
	{"engine", "engineInfo", stringType},
	{"writer_timestamp", "timestamp", instantType},
}

// History returns a row for each commit that the log still has, from the
// snapshot's backwards. Its timestamp column is what AsOf goes by.
func (s *Snapshot) History() scan.Plan {
	fields := []vector.Field{{Name: "version", Type: longType}, {Name: "timestamp", Type: instantType}}
	for _, c := range infoColumns {
		fields = append(fields, column(c.name, c.typ))
	}
	return scan.Generate(fields, func(ctx context.Context, run *scan.Run) iter.Seq2[scan.Part, error] {
		return func(yield func(scan.Part, error) bool) {
			commits, err := s.commits(ctx)
			if err != nil {
				yield(scan.Part{}, err)
				return
			}
			commits = slices.Clone(commits)
			slices.Reverse(commits)
			// A page at a time, so that the first rows of a long log come at once.
			for page := range slices.Chunk(commits, remoteRequests) {
				rows := make([][]vector.Value, len(page))
				err := s.log.inParallel(ctx, len(page), func(ctx context.Context, i int) (err error) {
					rows[i], err = s.historyRow(ctx, page[i])
					return err
				})
				if err != nil {
					yield(scan.Part{}, err)
					return
				}
				if !yield(run.PartOf(transpose(fields, rows)), nil) {
					return
				}
			}
		}
	})
}

func (s *Snapshot) historyRow(ctx context.Context, commit datedCommit) ([]vector.Value, error) {
	info, err := s.log.commitInfo(ctx, commit.logFile)
	if err != nil {
		return nil, err
	}
	at, err := s.timeOf(ctx, commit)
	row := []vector.Value{{Int: commit.version}, {Int: at * 1000}}
	for _, c := range infoColumns {
		row = append(row, infoValue(c.typ, member(info, c.key)))
	}
	return row, err
}

// infoValue types a member of commitInfo, where writers may put anything.
func infoValue(t *vector.Type, token string) vector.Value {
	switch {
	case token == "":
		return vector.Value{Null: true}
	case t == instantType:
		millis := parseCount(token)
		return vector.Value{Int: millis * 1000, Null: millis == scan.Unknown}
	case t.IsText():
		if unquoted, err := jsonlite.Unquote(token); err == nil && t != jsonType {
			token = unquoted
		}
		return vector.Value{Text: token}
	}
	value, ok := parseValue(t, token)
	value.Null = !ok
	return value
}

func transpose(fields []vector.Field, rows [][]vector.Value) []*vector.Vector {
	columns := make([]*vector.Vector, len(fields))
	for i, field := range fields {
		values := vector.NewBuilder(field.Type)
		for _, row := range rows {
			values.AppendValue(row[i])
		}
		columns[i] = values.Vector()
	}
	return columns
}
