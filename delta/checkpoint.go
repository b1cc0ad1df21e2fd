package delta

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/filescan"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// readCheckpoint reads every part of a checkpoint, then the sidecars they name.
func (l *tableLog) readCheckpoint(ctx context.Context, c *checkpoint) (changes, error) {
	found, err := l.readCheckpointFiles(ctx, c.version, c.parts)
	if err != nil {
		return found, err
	}
	sidecars := make([]store.Object, len(found.sidecars))
	for i, s := range found.sidecars {
		// However it is spelt, a sidecar is in this folder.
		location := store.Join(l.path(), "_sidecars/"+path.Base(decode(s.uri)))
		sidecars[i] = store.Object{Store: l.folder.Store, Path: location, Size: s.size, ModTime: s.modified}
	}
	rest, err := l.readCheckpointFiles(ctx, c.version, sidecars)
	found.blocks = append(found.blocks, rest.blocks...)
	return found, err
}

func (l *tableLog) readCheckpointFiles(ctx context.Context, version int64, files []store.Object) (changes, error) {
	return l.gather(ctx, len(files), func(ctx context.Context, i int) (changes, error) {
		if strings.HasSuffix(files[i].Path, ".json") {
			return l.readJSON(ctx, []logFile{{files[i], version, version}})
		}
		return l.readParquet(ctx, version, files[i])
	})
}

// readParquet reads one file of a checkpoint as a table that has only the columns
// we need. The scan skips the others, and fills in those that the file lacks.
func (l *tableLog) readParquet(ctx context.Context, version int64, file store.Object) (found changes, err error) {
	footer, err := filescan.Footer(ctx, l.env, file)
	if err != nil {
		return found, err
	}
	fields := checkpointFields(footer)
	snapshot := &table.Snapshot{Name: nameInTable(file), Fields: fields, Files: oneFile(file), Identity: file.Identity()}
	plan := filescan.Read(snapshot).Project(upTo(len(fields)))

	env := *l.env
	env.MaxScan = 0 // that limit is for views
	run := scan.NewRun(&env)
	defer run.Close()
	parse := func(ctx context.Context, part scan.Part) (changes, error) {
		parser := l.newParser(version)
		parser.files.expected = int(part.Rows)
		err := part.Produce(ctx, func(batch *vector.Batch) error {
			if err := parser.parseBatch(fields, batch); err != nil {
				return fmt.Errorf("%s: %w", snapshot.Name, err)
			}
			return nil
		})
		return parser.finish(), err
	}
	for part, err := range scan.Ordered(ctx, run, plan.Parts(ctx, run, scan.RowGroups), parse) {
		if err != nil {
			return found, err
		}
		found.append(part)
	}
	return found, nil
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// oneFile is the file list of a table that is a single file.
type oneFile store.Object

func (oneFile) Len() int                                  { return 1 }
func (oneFile) Bounds(*expr.Column) func(int) expr.Bounds { return nil }
func (f oneFile) File(int) table.File {
	return table.File{Name: f.Path, Object: store.Object(f), Rows: scan.Unknown}
}

func column(name string, t *vector.Type) vector.Field {
	return vector.Field{Name: name, Type: t, Nullable: true}
}

func nested(kind vector.Kind, fields ...vector.Field) *vector.Type {
	return &vector.Type{Kind: kind, Fields: fields}
}

// The positions of the fields in addFields.
const (
	addPath = iota
	addSize
	addModified
	addPartitionValues
	addDeletionVector
	addStats
	addStatsParsed
)

var (
	stringType, longType = vector.StringType, vector.Int64Type

	stringList = nested(vector.List, column("element", stringType))
	stringMap  = nested(vector.Map, vector.Field{Name: "key", Type: stringType}, column("value", stringType))

	addFields = []vector.Field{
		column("path", stringType), column("size", longType), column("modificationTime", longType),
		column("partitionValues", stringMap),
		column("deletionVector", nested(vector.Struct, column("storageType", stringType), column("pathOrInlineDv", stringType),
			column("offset", longType), column("sizeInBytes", longType), column("cardinality", longType))),
		column("stats", stringType),
	}
	// A checkpoint's remove actions matter only to vacuum.
	rareActions = []vector.Field{
		column("protocol", nested(vector.Struct, column("minReaderVersion", longType),
			column("readerFeatures", stringList), column("writerFeatures", stringList))),
		column("metaData", nested(vector.Struct, column("id", stringType), column("schemaString", stringType),
			column("format", nested(vector.Struct, column("provider", stringType))),
			column("partitionColumns", stringList), column("configuration", stringMap))),
		column("sidecar", nested(vector.Struct, column("path", stringType), column("sizeInBytes", longType),
			column("modificationTime", longType))),
	}
)

// checkpointFields returns the columns to read: add first, then the rare actions.
func checkpointFields(footer *parquet.Footer) []vector.Field {
	fields := addFields
	add := child(footer.Columns, "add")
	if parsed := child(add.Children, "stats_parsed"); len(parsed.Children) > 0 && !hasAllStats(footer, add) {
		fields = append(slices.Clone(fields), parsed.Field)
	}
	return append([]vector.Field{column("add", nested(vector.Struct, fields...))}, rareActions...)
}

// child returns the node of a name, or an empty one.
func child(nodes []*parquet.Node, name string) *parquet.Node {
	for _, node := range nodes {
		if node.Field.Name == name {
			return node
		}
	}
	return &parquet.Node{}
}

// hasAllStats reports whether every add is known to have its statistics as JSON,
// which makes their second copy as a struct not worth reading.
func hasAllStats(footer *parquet.Footer, add *parquet.Node) bool {
	paths, stats := child(add.Children, "path"), child(add.Children, "stats")
	if paths.Element == nil || stats.Element == nil {
		return false
	}
	return !slices.ContainsFunc(footer.RowGroups, func(group parquet.RowGroup) bool {
		nulls := group.Chunks[stats.Leaf].Statistics.Nulls
		return nulls < 0 || nulls != group.Chunks[paths.Leaf].Statistics.Nulls
	})
}

// parseBatch takes in rows of a checkpoint. Whatever is nested goes through JSON,
// so that commits and checkpoints share one parser.
func (p *actionParser) parseBatch(fields []vector.Field, batch *vector.Batch) error {
	for i, actions := range batch.Columns {
		for row := range batch.Rows {
			if actions.IsNull(row) {
				continue
			}
			if i == 0 {
				if err := p.parseAddRow(actions.Children, row); err != nil {
					return err
				}
				continue
			}
			c := newCursor(string(text.AppendJSON(nil, actions, row)))
			p.parseAction(&c, fields[i].Name)
			if err := c.end(); err != nil {
				return fmt.Errorf("bad %s action: %w", fields[i].Name, err)
			}
		}
	}
	return nil
}

func (p *actionParser) parseAddRow(add []*vector.Vector, row int) error {
	p.scratch = p.scratch[:0]
	asJSON := func(field int) string {
		if field >= len(add) || add[field].IsNull(row) {
			return ""
		}
		start := len(p.scratch)
		p.scratch = text.AppendJSON(p.scratch, add[field], row)
		return vector.AsString(p.scratch[start:])
	}
	action := fileAction{
		name: add[addPath].Value(row).Text, size: scan.Unknown, modified: add[addModified].Value(row).Int,
		partitionValues: asJSON(addPartitionValues), stats: add[addStats].Value(row).Text,
	}
	if size := add[addSize].Value(row); !size.Null {
		action.size = size.Int
	}
	if action.stats == "" {
		action.stats = asJSON(addStatsParsed)
	}
	if descriptor := asJSON(addDeletionVector); descriptor != "" {
		c := newCursor(descriptor)
		action.deletions = parseDeletionVector(&c)
		if c.end() != nil {
			return fmt.Errorf("bad deletion vector of %s: %w", action.name, c.err)
		}
	}
	return p.add(action)
}
