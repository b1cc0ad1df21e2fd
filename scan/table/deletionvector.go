package table

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// MaxDeletionVectorBytes limits one deletion vector. At its least compact, a bit for
// each row, it covers a file of a billion rows.
const MaxDeletionVectorBytes = 128 << 20

// DeletionVectorFraming is how many bytes a record has besides the vector.
const DeletionVectorFraming = 8

// DecodeDeletionRecord reads a deletion vector as both Delta and Iceberg store it in a
// file: a big-endian size, that many bytes and their CRC-32.
func DecodeDeletionRecord(record []byte, cardinality int64) (*roaring64.Bitmap, error) {
	if len(record) < DeletionVectorFraming {
		return nil, fmt.Errorf("it has only %d bytes", len(record))
	}
	payload, checksum := record[4:len(record)-4], record[len(record)-4:]
	if size := binary.BigEndian.Uint32(record); int(size) != len(payload) {
		return nil, fmt.Errorf("it has %d bytes, and the table says %d", size, len(payload))
	}
	if crc32.ChecksumIEEE(payload) != binary.BigEndian.Uint32(checksum) {
		return nil, errors.New("it fails its checksum")
	}
	return DecodeDeletionVector(payload, cardinality)
}

// DecodeDeletionVector reads a magic number and a portable 64-bit Roaring bitmap.
func DecodeDeletionVector(payload []byte, cardinality int64) (*roaring64.Bitmap, error) {
	const portableMagic, header, smallestBucket = 1681511377, 12, 12
	if len(payload) < header || binary.LittleEndian.Uint32(payload) != portableMagic {
		return nil, errors.New("it is not a portable Roaring bitmap")
	}
	if buckets := binary.LittleEndian.Uint64(payload[4:]); buckets > uint64(len(payload)/smallestBucket) {
		return nil, fmt.Errorf("its bitmap claims %d buckets in %d bytes", buckets, len(payload))
	}
	deleted := roaring64.New()
	_, err := deleted.ReadFrom(bytes.NewReader(payload[4:]))
	if err == nil {
		err = deleted.Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("its bitmap is damaged: %w", err)
	}
	if count := deleted.GetCardinality(); count != uint64(cardinality) {
		return nil, fmt.Errorf("it deletes %d rows, and the table says %d", count, cardinality)
	}
	return deleted, nil
}
