package iceberg

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"prunefs/metacache"
	"prunefs/scan"
)

var errEncrypted = errors.New("it is encrypted, and encryption is not supported")

// manifestRef is what a manifest list says of one manifest. A version 1 snapshot that has no
// list gives only the location.
type manifestRef struct {
	location string
	length   int64
	specID   int32 // or scan.Unknown
	deletes  bool  // it lists delete files, and not data files
	// sequence and addedBy are those of the snapshot that wrote it. New entries inherit them.
	sequence, addedBy int64
	liveFiles         int          // or scan.Unknown
	partitions        []valueRange // for each field of the spec, if recorded
}

// manifestRecord is a record of a manifest list.
type manifestRecord struct {
	Path        string `avro:"manifest_path"`
	Length      int64  `avro:"manifest_length"`
	SpecID      int32  `avro:"partition_spec_id"`
	Content     int32  `avro:"content"`
	Sequence    int64  `avro:"sequence_number"`
	AddedBy     int64  `avro:"added_snapshot_id"`
	Added       *int   `avro:"added_files_count"`
	Existing    *int   `avro:"existing_files_count"`
	KeyMetadata []byte `avro:"key_metadata"`
	Partitions  []struct {
		ContainsNull *bool   `avro:"contains_null"`
		ContainsNaN  *bool   `avro:"contains_nan"`
		Lower        *string `avro:"lower_bound"`
		Upper        *string `avro:"upper_bound"`
	} `avro:"partitions"`
}

// manifestRefs returns the manifests of the snapshot, oldest first.
func (s *state) manifestRefs(ctx context.Context) ([]manifestRef, error) {
	switch c := s.commit; {
	case c == nil:
		return nil, nil
	case c.KeyID != "":
		return nil, fmt.Errorf("snapshot %d of %s: %w", c.ID, s.metadata.origin, errEncrypted)
	case c.ManifestList != "":
		return s.readManifestList(ctx)
	case c.Manifests == nil:
		return nil, fmt.Errorf("%s: %w: snapshot %d has no manifest-list", s.metadata.origin, errDamagedMetadata, c.ID)
	}
	var refs []manifestRef
	for _, location := range slices.Backward(s.commit.Manifests) {
		refs = append(refs, manifestRef{location: location, specID: scan.Unknown, liveFiles: scan.Unknown})
	}
	return refs, nil
}

func (s *state) readManifestList(ctx context.Context) ([]manifestRef, error) {
	file, err := s.paths.locate(s.paths.name(s.commit.ManifestList))
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint("iceberg manifest list ", s.paths.key, " ", s.commit.ID, " ", s.commit.Time, " ", s.commit.ManifestList)
	if listed := s.metadata.listed; listed.Store == file.Store && listed.Path == file.Path {
		file.Size, file.ModTime = listed.Size, listed.ModTime
	}
	return metacache.Get(ctx, s.env.Cache, key, func(ctx context.Context) (refs []manifestRef, size int64, err error) {
		err = readAvro(ctx, s.env, file, func(c *container) error {
			refs, size, err = decodeManifestList(ctx, c)
			if err != nil {
				return err
			}
			// A file that is cut off right after its header is still good Avro.
			if added := s.commit.addedFiles(); added > 0 && len(refs) == 0 {
				return fmt.Errorf("it is cut short: it has no manifests, but its snapshot added %d files", added)
			}
			return nil
		})
		return refs, size, err
	})
}

// addedFiles returns how many files the snapshot's summary says that it added, or 0.
func (c *commit) addedFiles() int {
	data, _ := strconv.Atoi(string(c.Summary["added-data-files"]))
	deletes, _ := strconv.Atoi(string(c.Summary["added-delete-files"]))
	return data + deletes
}

func decodeManifestList(ctx context.Context, c *container) (refs []manifestRef, size int64, err error) {
	var r manifestRecord
	err = c.each(ctx, &r, func() error {
		switch {
		case r.Path == "" || r.Content < 0 || r.Content > 1:
			return errors.New("it is not a manifest list: a record has no manifest_path, or an unknown content")
		case len(r.KeyMetadata) > 0:
			return fmt.Errorf("manifest %s: %w", r.Path, errEncrypted)
		}
		ref := manifestRef{
			location: strings.Clone(r.Path), length: r.Length, specID: r.SpecID, deletes: r.Content == 1,
			sequence: r.Sequence, addedBy: r.AddedBy, liveFiles: scan.Unknown,
		}
		if r.Added != nil && r.Existing != nil && min(*r.Added, *r.Existing) >= 0 {
			ref.liveFiles = *r.Added + *r.Existing
		}
		for _, p := range r.Partitions {
			// No bounds should mean only nulls and NaN, but some writers just leave them out.
			ref.partitions = append(ref.partitions, valueRange{
				lower: ownDatum(p.Lower), upper: ownDatum(p.Upper),
				noNulls: p.ContainsNull != nil && !*p.ContainsNull, noNaN: p.ContainsNaN != nil && !*p.ContainsNaN,
			})
		}
		refs = append(refs, ref)
		size += int64(128 + len(ref.location) + 96*len(ref.partitions))
		return nil
	})
	slices.Reverse(refs) // writers put new manifests first
	return refs, size, err
}

func ownDatum(lent *string) datum {
	if lent == nil {
		return datum{}
	}
	return datum{strings.Clone(*lent), true}
}
