package delta

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// rowsThreeAndFive is a payload spelt out from the Delta and Roaring specifications.
var rowsThreeAndFive = []byte{
	0xd1, 0xd3, 0x39, 0x64, // the magic number
	1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, // one bucket, for the high bits 0
	0x3a, 0x30, 0, 0, 1, 0, 0, 0, // one container, and no runs
	0, 0, 1, 0, 16, 0, 0, 0, // its key, its count less one and its offset
	3, 0, 5, 0,
}

func vectorFile(payload []byte) []byte {
	file := binary.BigEndian.AppendUint32([]byte{1}, uint32(len(payload)))
	return binary.BigEndian.AppendUint32(append(file, payload...), crc32.ChecksumIEEE(payload))
}

func TestDeletionVectors(t *testing.T) {
	// The protocol's own example of a prefix and a UUID.
	const location = `"storageType":"u","pathOrInlineDv":"ab^-aqEH.-t@S}K{vb[*k^"`
	const name = "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"
	const usual = `,"offset":1,"sizeInBytes":36,"cardinality":2`
	good := vectorFile(rowsThreeAndFive)
	changed := func(data []byte, at int, to byte) []byte {
		data = slices.Clone(data)
		data[at] = to
		return data
	}
	for title, c := range map[string]struct {
		descriptor string
		file       []byte
		failure    string
	}{
		"by UUID":        {location + usual, good, ""},
		"by path":        {`"storageType":"p","pathOrInlineDv":"` + name + `"` + usual, good, ""},
		"no offset":      {location + `,"sizeInBytes":36,"cardinality":2`, good, ""},
		"a later record": {location + `,"offset":45,"sizeInBytes":36,"cardinality":2`, slices.Concat(changed(good, 20, 9), good[1:]), ""},

		"missing":        {location + usual, nil, name},
		"cut short":      {location + usual, good[:40], "too short"},
		"a flipped bit":  {location + usual, changed(good, 37, 2), "checksum"},
		"a new format":   {location + usual, changed(good, 0, 2), "format version 2"},
		"another magic":  {location + usual, vectorFile(changed(rowsThreeAndFive, 0, 0xd0)), "portable"},
		"unsorted":       {location + usual, vectorFile(changed(rowsThreeAndFive, 32, 7)), "damaged"},
		"past the rows":  {location + usual, vectorFile(changed(rowsThreeAndFive, 34, 10)), "row 10 of 10"},
		"another count":  {location + `,"offset":1,"sizeInBytes":36,"cardinality":3`, good, "deletes 2 rows, and the table says 3"},
		"another size":   {location + `,"offset":1,"sizeInBytes":32,"cardinality":2`, good, "the table says 32"},
		"past the limit": {location + `,"offset":1,"sizeInBytes":2000000000,"cardinality":2`, good, "limit of 128 MiB"},
		"outside":        {`"storageType":"p","pathOrInlineDv":"../v.bin"` + usual, good, "--allow-external"},
		"not Z85":        {`"storageType":"i","pathOrInlineDv":"#####"` + usual, nil, "Z85"},
	} {
		t.Run(title, func(t *testing.T) {
			f := newFixture(t)
			f.commit(0, creation, add("data.parquet", stats(`{"numRecords":10}`), `"deletionVector":{`+c.descriptor+`}`))
			if c.file != nil {
				f.must(os.Mkdir(filepath.Join(f.dir, "ab"), 0o755))
				f.must(os.WriteFile(filepath.Join(f.dir, name), c.file, 0o644))
			}
			deleted, err := f.latest().Table.Files.File(0).Deletions.Load(t.Context())
			if c.failure != "" {
				expectError(t, err, c.failure, "data.parquet")
				return
			}
			f.must(err)
			expect(t, "rows", fmt.Sprint(deleted.ToArray()), "[3 5]")
		})
	}
}

func TestZ85(t *testing.T) {
	decoded, err := decodeZ85("HelloWorld") // the example of its specification
	expect(t, "bytes", fmt.Sprintf("%X %v", decoded, err), "864FD26FB559F75B <nil>")
}
