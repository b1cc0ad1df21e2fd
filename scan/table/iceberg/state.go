package iceberg

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"prunefs/scan"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

const (
	// noSnapshot is the current snapshot id of a table that has never been written to.
	noSnapshot = -1
	mainBranch = "main"
)

// state is a table at one snapshot, seen with one schema. It never changes once chosen.
type state struct {
	env      *scan.Env
	source   table.Source
	metadata *Metadata
	paths    *paths

	commit *commit // nil for a table with no snapshot
	schema *schema
	newest bool // no selector chose it
}

// choose sets the snapshot and the schema. The newest state and the branches have the
// current schema, and every other snapshot has the one that it was written with.
func (s *state) choose(selector table.Selector) (err error) {
	m := s.metadata
	id, ownSchema := m.currentID(), true
	switch selector := selector.(type) {
	case table.ByVersion:
		id = int64(selector)
		if m.commits[id] == nil {
			return badRequest("%s has no snapshot %d: it has expired, or never existed; meta/history lists the snapshots", s.source.Name, id)
		}
	case table.ByTime:
		id, err = s.snapshotAt(time.Time(selector))
	case table.ByRef:
		ref, found := m.doc.Refs[string(selector)]
		ownSchema = ref.Type == "tag"
		if found {
			id = ref.SnapshotID
		} else if selector != mainBranch {
			return badRequest("%s has no branch or tag %q; it has %s", s.source.Name, string(selector), strings.Join(m.refNames(), ", "))
		}
	default:
		s.newest, ownSchema = true, false
	}
	if err != nil {
		return err
	}
	s.commit = m.commits[id]
	if s.commit == nil && id != noSnapshot {
		return fmt.Errorf("%s: %w: it points to snapshot %d, and does not have it", m.origin, errDamagedMetadata, id)
	}
	schemaID := m.doc.CurrentSchemaID
	if ownSchema && s.commit != nil && s.commit.SchemaID != nil {
		schemaID = s.commit.SchemaID
	}
	s.schema, err = m.schema(*schemaID)
	return err
}

func badRequest(format string, args ...any) error {
	return table.NewError(table.ErrRequest, fmt.Sprintf(format, args...))
}

// refNames returns the branches and tags in order. Every table has the main branch.
func (m *Metadata) refNames() []string {
	names := append(slices.Collect(maps.Keys(m.doc.Refs)), mainBranch)
	slices.Sort(names)
	return slices.Compact(names)
}

// snapshotAt returns the snapshot that was current at a time. That is a matter for the
// snapshot log, since a snapshot's own time says nothing of branches and rollbacks.
func (s *state) snapshotAt(at time.Time) (int64, error) {
	log, spelled := s.metadata.doc.SnapshotLog, at.UTC().Format(time.RFC3339Nano)
	for _, entry := range slices.Backward(log) {
		if entry.Time > at.UnixMilli() {
			continue
		}
		if s.metadata.commits[entry.SnapshotID] == nil {
			return 0, badRequest("snapshot %d, which %s had as of %s, has expired", entry.SnapshotID, s.source.Name, spelled)
		}
		return entry.SnapshotID, nil
	}
	if len(log) == 0 {
		return 0, badRequest("%s has no snapshot as of %s: its snapshot log is empty", s.source.Name, spelled)
	}
	return 0, badRequest("%s has no snapshot as of %s; its log starts with snapshot %d at %s", s.source.Name, spelled,
		log[0].SnapshotID, time.UnixMilli(log[0].Time).UTC().Format(time.RFC3339Nano))
}

// column returns a field by its id, or nil. Deletes and old partition specs may refer to a
// dropped field, which is taken from the last schema that had it.
func (s *state) column(id int32) *column {
	if c := s.schema.columns[id]; c != nil {
		return c
	}
	for _, old := range slices.Backward(s.metadata.schemas) {
		if parsed, err := old.parse(); err == nil && parsed.columns[id] != nil {
			return parsed.columns[id]
		}
	}
	return nil
}

// snapshot returns the state as the scan sees it, with no manifest read.
func (s *state) snapshot() *table.Snapshot {
	version, modTime := int64(noSnapshot), s.metadata.doc.LastUpdated
	if s.commit != nil {
		version = s.commit.ID
	}
	if s.commit != nil && !s.newest {
		modTime = s.commit.Time
	}
	spelled := strconv.FormatInt(version, 10)
	return &table.Snapshot{
		Name:        s.source.Name,
		Fields:      s.schema.fields,
		MatchByID:   true,
		NameMapping: s.metadata.nameMapping,
		Lazy:        &table.LazyFiles{Bytes: s.totalBytes(), Remote: s.remote(), List: s.list},
		Identity:    s.identity(),
		ModTime:     time.UnixMilli(modTime),
		Notes:       []scan.Note{{Key: "version", Value: spelled}},
		Version:     spelled,
		Metadata:    s.metadataTable,
	}
}

// identity leaves the metadata file out where it can, so that what was made from a chosen
// snapshot outlives later commits.
func (s *state) identity() string {
	m := s.metadata
	identity := fmt.Sprintf("iceberg %q %q %x ", s.paths.key, s.source.Prefix, s.schema.digest)
	if s.newest || s.commit == nil {
		return fmt.Sprintf("%s%x", identity, m.digest)
	}
	return fmt.Sprint(identity, s.commit.ID, s.commit.depth, len(m.specs), s.commit.ManifestList, m.doc.Properties["schema.name-mapping.default"])
}

// totalBytes takes a table that does not record its size for a large one.
func (s *state) totalBytes() int64 {
	const large = 1 << 30
	if s.commit == nil {
		return 0
	}
	if bytes, err := strconv.ParseInt(string(s.commit.Summary["total-files-size"]), 10, 64); err == nil && bytes >= 0 {
		return bytes
	}
	return large
}

func (s *state) remote() bool {
	if folder := s.source.At; folder.Store != nil {
		return folder.Store.Remote()
	}
	return !store.IsLocal(s.metadata.doc.Location)
}
