package iceberg

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/zeebo/xxh3"

	"prunefs/scan/store"
)

const (
	newestFormatVersion = 3
	// MaxMetadataBytes limits a metadata file, also when it is decompressed.
	MaxMetadataBytes = 256 << 20
)

var errDamagedMetadata = errors.New("damaged table metadata")

// Metadata is one metadata file of a table: its schemas, partition specs and snapshots.
// It never changes, and may be used in parallel.
type Metadata struct {
	origin string // names it in messages
	file   string // the Identity of its file, if it was read from one
	digest uint64
	size   int64
	doc    document

	schemas     []*lazySchema // oldest first
	specs       map[int32]*spec
	commits     map[int64]*commit
	nameMapping map[int32][]string
	// listed is the current manifest list, if a listing showed it. That saves asking for its size.
	listed store.Object
}

// document is the JSON of a metadata file.
type document struct {
	FormatVersion int                 `json:"format-version"`
	UUID          string              `json:"table-uuid"`
	Location      string              `json:"location"`
	LastUpdated   int64               `json:"last-updated-ms"`
	Properties    map[string]Property `json:"properties"`

	Schemas         []json.RawMessage `json:"schemas"`
	CurrentSchemaID *int              `json:"current-schema-id"`
	Specs           []*spec           `json:"partition-specs"`
	// Version 1 may have only these two.
	Schema json.RawMessage  `json:"schema"`
	Spec   []partitionField `json:"partition-spec"`

	CurrentSnapshotID *int64    `json:"current-snapshot-id"`
	Snapshots         []*commit `json:"snapshots"`
	Refs              map[string]struct {
		SnapshotID int64  `json:"snapshot-id"`
		Type       string `json:"type"`
	} `json:"refs"`
	SnapshotLog []struct {
		SnapshotID int64 `json:"snapshot-id"`
		Time       int64 `json:"timestamp-ms"`
	} `json:"snapshot-log"`
	MetadataLog []struct {
		File string `json:"metadata-file"`
	} `json:"metadata-log"`
}

// Property is the value of a setting. It should be a JSON string, but some writers leave numbers bare.
type Property string

// UnmarshalJSON implements json.Unmarshaler.
func (s *Property) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	if string(data) != "null" {
		*s = Property(data)
	}
	return nil
}

// commit is what Iceberg calls a snapshot, as the metadata file records it.
type commit struct {
	ID           int64               `json:"snapshot-id"`
	ParentID     *int64              `json:"parent-snapshot-id"`
	Sequence     int64               `json:"sequence-number"`
	Time         int64               `json:"timestamp-ms"`
	SchemaID     *int                `json:"schema-id"`
	Summary      map[string]Property `json:"summary"`
	ManifestList string              `json:"manifest-list"`
	Manifests    []string            `json:"manifests"` // in version 1, in place of the list
	KeyID        string              `json:"key-id"`

	parent *commit // nil if there is none, or it has expired
	depth  int     // how many commits lead up to it, itself included
}

// lazySchema puts off parsing, since a table may have thousands of old schemas.
type lazySchema struct {
	id    int
	parse func() (*schema, error)
}

// ReadMetadata reads a metadata file of known size.
func ReadMetadata(ctx context.Context, file store.Object) (*Metadata, error) {
	if file.Size > MaxMetadataBytes {
		return nil, tooLarge(file.URL(), MaxMetadataBytes)
	}
	data, err := store.ReadAll(ctx, file)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		unzipped, err := gzip.NewReader(bytes.NewReader(data))
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(unzipped, MaxMetadataBytes+1))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w: %w", file.URL(), errDamagedMetadata, err)
		}
		if len(data) > MaxMetadataBytes {
			return nil, tooLarge(file.URL(), MaxMetadataBytes)
		}
	}
	metadata, err := ParseMetadata(file.URL(), data)
	if err == nil {
		metadata.file = file.Identity()
	}
	return metadata, err
}

func tooLarge(name string, limit int64) error {
	return fmt.Errorf("%s is past the limit of %d MiB", name, limit>>20)
}

// ParseMetadata reads the JSON of a metadata file. origin names it in messages.
func ParseMetadata(origin string, data []byte) (*Metadata, error) {
	const heapPerByte = 3
	m := &Metadata{origin: origin, digest: xxh3.Hash(data), size: heapPerByte * int64(len(data))}
	err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &m.doc)
	if version := m.doc.FormatVersion; version > newestFormatVersion {
		return nil, fmt.Errorf("%s has format-version %d, and prunefs reads versions 1 to %d", origin, version, newestFormatVersion)
	}
	if err == nil {
		err = m.index()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %w", origin, errDamagedMetadata, err)
	}
	return m, nil
}

// Size returns about how many bytes of memory the metadata takes.
func (m *Metadata) Size() int64 { return m.size }

// Location returns where the metadata says that the table is.
func (m *Metadata) Location() string { return m.doc.Location }

func (m *Metadata) index() (err error) {
	if m.doc.FormatVersion < 1 || m.doc.Location == "" {
		return errors.New("it has no format-version or no location")
	}
	m.nameMapping, err = parseNameMapping(string(m.doc.Properties["schema.name-mapping.default"]))
	if err != nil {
		return fmt.Errorf("schema.name-mapping.default: %w", err)
	}
	return errors.Join(m.indexSchemas(), m.indexSpecs(), m.indexCommits())
}

func (m *Metadata) indexSchemas() error {
	texts := m.doc.Schemas
	if len(texts) == 0 || m.doc.CurrentSchemaID == nil {
		texts = append(texts, m.doc.Schema)
	}
	for _, text := range texts {
		var head struct {
			ID int `json:"schema-id"`
		}
		if err := json.Unmarshal(text, &head); err != nil {
			return fmt.Errorf("a schema is missing or bad: %w", err)
		}
		m.schemas = append(m.schemas, &lazySchema{head.ID, sync.OnceValues(func() (*schema, error) { return parseSchema(text) })})
	}
	if m.doc.CurrentSchemaID == nil {
		m.doc.CurrentSchemaID = &m.schemas[len(m.schemas)-1].id
	}
	return nil
}

func (m *Metadata) schema(id int) (*schema, error) {
	i := slices.IndexFunc(m.schemas, func(s *lazySchema) bool { return s.id == id })
	if i < 0 {
		return nil, fmt.Errorf("%s: %w: it has no schema %d", m.origin, errDamagedMetadata, id)
	}
	s, err := m.schemas[i].parse()
	if err != nil {
		return nil, fmt.Errorf("%s: schema %d: %w", m.origin, id, err)
	}
	return s, nil
}

func (m *Metadata) indexSpecs() error {
	if len(m.doc.Specs) == 0 {
		m.doc.Specs = []*spec{{Fields: m.doc.Spec}}
	}
	m.specs = map[int32]*spec{}
	for _, s := range m.doc.Specs {
		if s == nil || m.specs[s.ID] != nil {
			return errors.New("a partition spec is null or repeated")
		}
		s.prepare()
		m.specs[s.ID] = s
	}
	return nil
}

func (m *Metadata) indexCommits() error {
	m.commits = make(map[int64]*commit, len(m.doc.Snapshots))
	for _, c := range m.doc.Snapshots {
		if c == nil || m.commits[c.ID] != nil {
			return errors.New("a snapshot is null or repeated")
		}
		m.commits[c.ID] = c
	}
	for _, c := range m.doc.Snapshots {
		if c.ParentID != nil {
			c.parent = m.commits[*c.ParentID]
		}
	}
	for _, c := range m.doc.Snapshots {
		var line []*commit // c and its ancestors, as far as they have no depth yet
		for ; c != nil && c.depth == 0; c = c.parent {
			line = append(line, c)
			if len(line) > len(m.commits) {
				return fmt.Errorf("its snapshots form a cycle: %d is its own ancestor", c.ID)
			}
		}
		for _, c := range slices.Backward(line) {
			c.depth = 1
			if c.parent != nil {
				c.depth += c.parent.depth
			}
		}
	}
	return nil
}

// currentID returns the id of the current snapshot, or noSnapshot.
func (m *Metadata) currentID() int64 {
	if id := m.doc.CurrentSnapshotID; id != nil && *id != noSnapshot {
		return *id
	}
	if main, ok := m.doc.Refs[mainBranch]; ok {
		return main.SnapshotID
	}
	return noSnapshot
}

// noteManifestList looks for the current manifest list in a listing of the metadata folder.
func (m *Metadata) noteManifestList(listing []store.Object) {
	if c := m.commits[m.currentID()]; c != nil {
		name := path.Base(c.ManifestList)
		if i := slices.IndexFunc(listing, func(o store.Object) bool { return o.Name() == name }); i >= 0 {
			m.listed = listing[i]
		}
	}
}
