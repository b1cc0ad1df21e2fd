package delta

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"path"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

// deletionVector says where to find the positions of a file's deleted rows.
type deletionVector struct {
	storage     string // "i": inline; "u": in the table, named by a UUID; "p": at a path
	location    string
	offset      int64 // or scan.Unknown
	size        int64
	cardinality int64
}

func parseDeletionVector(c *cursor) *deletionVector {
	d := deletionVector{offset: scan.Unknown, size: scan.Unknown, cardinality: scan.Unknown}
	present := c.object(func(key string) {
		switch key {
		case "storageType":
			d.storage = strings.Clone(c.string())
		case "pathOrInlineDv":
			d.location = strings.Clone(c.string())
		case "offset":
			d.offset = c.integer(scan.Unknown)
		case "sizeInBytes":
			d.size = c.integer(scan.Unknown)
		case "cardinality":
			d.cardinality = c.integer(scan.Unknown)
		default:
			c.raw()
		}
	})
	if !present {
		return nil
	}
	return new(d)
}

// compare orders vectors by what the protocol calls their unique id. nil is first.
func (d *deletionVector) compare(o *deletionVector) int {
	switch {
	case d == o:
		return 0
	case d == nil:
		return -1
	case o == nil:
		return 1
	}
	return cmp.Or(cmp.Compare(d.storage, o.storage), cmp.Compare(d.location, o.location), cmp.Compare(d.offset, o.offset))
}

// deletions describes the vector of a data file to the scan.
func (l *tableLog) deletions(d *deletionVector, tableID string, data store.Object, rows int64) *table.Deletions {
	id := fmt.Sprint(tableID, " ", *d)
	return &table.Deletions{ID: id, Count: d.cardinality, Load: func(ctx context.Context) (*roaring64.Bitmap, error) {
		key := "delta deletions " + id + " " + data.Claim()
		return metacache.Get(ctx, l.env.Cache, key, func(ctx context.Context) (*roaring64.Bitmap, int64, error) {
			deleted, err := l.loadDeletions(ctx, d)
			if err == nil && rows != scan.Unknown && !deleted.IsEmpty() && deleted.Maximum() >= uint64(rows) {
				err = fmt.Errorf("it deletes row %d of %d", deleted.Maximum(), rows)
			}
			if err != nil {
				return nil, 0, fmt.Errorf("the deletion vector of %s: %w", data.URL(), err)
			}
			return deleted, int64(deleted.GetSizeInBytes()) + 256, nil
		})
	}}
}

func (l *tableLog) loadDeletions(ctx context.Context, d *deletionVector) (*roaring64.Bitmap, error) {
	if d.size < 0 || d.size > table.MaxDeletionVectorBytes {
		return nil, fmt.Errorf("its size of %d bytes is outside the limit of %d MiB", d.size, table.MaxDeletionVectorBytes>>20)
	}
	if d.storage == "i" {
		payload, err := decodeZ85(d.location)
		if err != nil {
			return nil, err
		}
		if int64(len(payload)) < d.size {
			return nil, fmt.Errorf("it has %d bytes, and the log says %d", len(payload), d.size)
		}
		return table.DecodeDeletionVector(payload[:d.size], d.cardinality)
	}
	file, err := l.deletionFile(ctx, d)
	if err != nil {
		return nil, err
	}
	record, err := readRecord(ctx, file, d)
	if err != nil {
		return nil, err
	}
	deleted, err := table.DecodeDeletionRecord(record, d.cardinality)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.URL(), err)
	}
	return deleted, nil
}

// deletionFile finds the file that holds a vector, often with many others.
func (l *tableLog) deletionFile(ctx context.Context, d *deletionVector) (store.Object, error) {
	const encodedUUID = 20
	uri := d.location
	switch split := len(uri) - encodedUUID; {
	case d.storage == "u" && split >= 0:
		id, err := decodeZ85(uri[split:])
		if err != nil {
			return store.Object{}, err
		}
		uri = path.Join(strings.ReplaceAll(uri[:split], "%", "%25"), "deletion_vector_"+uuid.UUID(id).String()+".bin")
	case d.storage != "p":
		return store.Object{}, fmt.Errorf("%.80q is not a location of storage type %.20q", d.location, d.storage)
	}
	file, err := l.locator.Locate(l.canonical(uri))
	if err != nil {
		return file, err
	}
	return file.Store.Stat(ctx, file.Path)
}

// readRecord reads one record of a file: a size, that many bytes and their CRC.
func readRecord(ctx context.Context, file store.Object, d *deletionVector) ([]byte, error) {
	offset := max(d.offset, 1) // the file's first byte is the version of its format
	if offset > file.Size-d.size-table.DeletionVectorFraming {
		return nil, fmt.Errorf("%s is too short for %d bytes at offset %d", file.URL(), d.size, offset)
	}
	reader, err := file.Store.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	from := offset
	if offset == 1 { // here checking the version costs no request
		from = 0
	}
	record := make([]byte, offset-from+d.size+table.DeletionVectorFraming)
	if err := reader.ReadAt(ctx, record, from); err != nil {
		return nil, err
	}
	if from == 0 && record[0] != 1 {
		return nil, fmt.Errorf("%s has the unknown format version %d", file.URL(), record[0])
	}
	return record[offset-from:], nil
}

const z85Digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"

// decodeZ85 turns each five digits of base 85 into four bytes. Writers in Rust shorten the
// last group by a byte for each # that it starts with, as no true group does.
func decodeZ85(encoded string) ([]byte, error) {
	decoded := make([]byte, 0, len(encoded)/5*4)
	valid := len(encoded)%5 == 0
	for i := 0; valid && i < len(encoded); i += 5 {
		digits := encoded[i : i+5]
		if i+5 == len(encoded) {
			digits = strings.TrimLeft(digits, "#")
		}
		word := int64(0)
		for _, c := range []byte(digits) {
			digit := strings.IndexByte(z85Digits, c)
			word, valid = word*85+int64(digit), valid && digit >= 0
		}
		size := max(len(digits)-1, 0)
		valid = valid && size > 0 && word < 1<<(8*size)
		decoded = append(decoded, binary.BigEndian.AppendUint32(nil, uint32(word))[4-size:]...)
	}
	if !valid {
		return nil, fmt.Errorf("%.80q is not valid Z85", encoded)
	}
	return decoded, nil
}
