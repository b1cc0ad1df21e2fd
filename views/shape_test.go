package views

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

// shape describes a table whose every value follows from its row and column, so that it
// need never be in memory. Its first column, a, numbers the rows.
type shape struct {
	rows, groupRows, pageBytes int
	codec                      compress.Codec
	columns                    []shapeColumn
}

type shapeColumn struct {
	name           string
	salt           uint64
	letters        []byte // what strings are cut from; nil for a column of numbers
	inList         bool
	inStruct       bool
	dictionary     bool
	nullable       bool
	distinct       uint64
	usual, largest int // the length of a string or, if it is in one, of a list
	largeFrom      int // the first of largeRows rows that have the largest length
	largeRows      int
}

// randomShape takes the families of shapes in turn, and draws the rest.
func randomShape(random *rand.Rand, family uint64) shape {
	s := shape{
		pageBytes: pickOne(random, 8<<10, mib, 1<<30),
		codec:     pickOne[compress.Codec](random, &parquet.Snappy, &parquet.Zstd),
		columns:   []shapeColumn{{name: "a"}},
	}
	letters := make([]byte, 4<<10)
	for i := range letters {
		letters[i] = 'a' + byte(random.IntN(26))
	}
	letters = bytes.Repeat(letters, 2<<10)
	ordinary := func() shapeColumn {
		c := shapeColumn{usual: 1 + random.IntN(12), distinct: pickOne[uint64](random, 3, 500, 1<<40), letters: pickOne(random, nil, letters)}
		c.dictionary, c.nullable = random.IntN(2) == 0, random.IntN(2) == 0
		c.inStruct, c.inList = random.IntN(4) == 0, random.IntN(8) == 0
		return c
	}
	heavy, width := ordinary(), random.IntN(6)
	switch family % 6 {
	case 0: // one long string of a dictionary, over and over
		s.rows = 1000 + random.IntN(1000)
		heavy.letters, heavy.usual, heavy.distinct, heavy.dictionary, heavy.inList = letters, 120*mib/s.rows, 2, true, false
	case 1: // a run of large values among small ones
		s.rows = 5000 + random.IntN(20000)
		heavy.letters, heavy.largest, heavy.dictionary, heavy.inList = letters, pickOne(random, mib/4, 2*mib), false, false
		heavy.largeRows = 100 * mib / heavy.largest
	case 2: // very many columns
		width = 500 + random.IntN(1500)
		s.rows = 700_000 / width
	case 3: // some very long lists
		s.rows = 2000 + random.IntN(5000)
		heavy.letters, heavy.inList, heavy.largest = nil, true, pickOne(random, 20_000, 300_000)
		heavy.largeRows = 2_000_000 / heavy.largest
	case 4: // many large dictionaries
		s.rows, width = 1500+random.IntN(1000), 40
		draw := ordinary
		ordinary = func() shapeColumn {
			c := draw()
			c.letters, c.usual, c.distinct, c.dictionary, c.inList = letters, 1000, 1<<40, true, false
			return c
		}
	default: // large values throughout
		heavy.letters, heavy.usual, heavy.dictionary, heavy.inList = letters, pickOne(random, 50_000, 4*mib), false, false
		s.rows = 100 * mib / heavy.usual
	}
	heavy.largeFrom = random.IntN(s.rows - heavy.largeRows)
	s.groupRows = 1 + s.rows/pickOne(random, 1, 1, 3)
	s.columns = append(s.columns, heavy)
	for range width {
		s.columns = append(s.columns, ordinary())
	}
	for i := 1; i < len(s.columns); i++ {
		s.columns[i].name, s.columns[i].salt = fmt.Sprintf("c%04d", i), random.Uint64()|1
	}
	return s
}

func (s shape) String() string {
	heavy := s.columns[1]
	heavy.letters = heavy.letters[:min(len(heavy.letters), 1)]
	return fmt.Sprintf("%d rows in groups of %d, %d columns, %s pages of %d bytes, the heaviest %+v",
		s.rows, s.groupRows, len(s.columns), s.codec, s.pageBytes, heavy)
}

// largestRow is about the most bytes that one row takes when decoded.
func (s shape) largestRow() int64 {
	heavy := s.columns[1]
	if heavy.inList {
		return 8 * int64(heavy.largest)
	}
	return int64(max(heavy.usual, heavy.largest))
}

func (c *shapeColumn) draw(row, element int) uint64 {
	n := (uint64(row)<<24 + uint64(element) + 1) * c.salt
	return (n ^ n>>31) * 0x9e3779b97f4a7c15 >> 8
}

func (c *shapeColumn) isNull(row int) bool { return c.nullable && c.draw(row, -1)%9 == 0 }

func (c *shapeColumn) length(row int) int {
	if row >= c.largeFrom && row < c.largeFrom+c.largeRows {
		return c.largest
	}
	return c.usual
}

// count returns how many values a row has that is not null.
func (c *shapeColumn) count(row int) int {
	if !c.inList {
		return 1
	}
	return c.length(row) - row%2 // some lists are empty
}

func (c *shapeColumn) value(row, element int) parquet.Value {
	if c.salt == 0 {
		return parquet.Int64Value(int64(row))
	}
	n := c.draw(row, element) % c.distinct
	if c.letters == nil {
		return parquet.Int64Value(int64(n))
	}
	return parquet.ByteArrayValue(c.letters[n%4096:][:c.length(row)])
}

func (c *shapeColumn) appendJSON(dst []byte, row int) []byte {
	if c.isNull(row) {
		return append(dst, "null"...)
	}
	if c.inStruct {
		dst = append(dst, `{"f":`...)
	}
	if c.inList {
		dst = append(dst, '[')
	}
	for element := range c.count(row) {
		if element > 0 {
			dst = append(dst, ',')
		}
		if value := c.value(row, element); c.letters == nil {
			dst = strconv.AppendInt(dst, value.Int64(), 10)
		} else {
			dst = append(append(append(dst, '"'), value.ByteArray()...), '"')
		}
	}
	if c.inList {
		dst = append(dst, ']')
	}
	if c.inStruct {
		dst = append(dst, '}')
	}
	return dst
}

func (c *shapeColumn) appendCSV(dst []byte, row int) []byte {
	switch {
	case c.isNull(row):
		return dst
	case c.letters != nil && !c.inList && !c.inStruct:
		return append(dst, c.value(row, 0).ByteArray()...)
	}
	start := len(dst)
	dst = c.appendJSON(dst, row)
	if bytes.IndexByte(dst[start:], '"') < 0 && bytes.IndexByte(dst[start:], ',') < 0 {
		return dst
	}
	doubled := bytes.ReplaceAll(dst[start:], []byte(`"`), []byte(`""`))
	return append(append(append(dst[:start], '"'), doubled...), '"')
}

func (c *shapeColumn) node() parquet.Node {
	node, encoding := parquet.Int(64), parquet.LookupEncoding(0)
	if c.letters != nil {
		node = parquet.String()
	}
	if c.dictionary {
		encoding = &parquet.RLEDictionary
	}
	node = parquet.Encoded(node, encoding)
	if c.inList {
		node = parquet.List(node)
	}
	if c.inStruct {
		node = parquet.Group{"f": node}
	}
	if c.nullable {
		node = parquet.Optional(node)
	}
	return node
}

// appendValues adds a row's values, with their levels, for the leaf at an index.
func (c *shapeColumn) appendValues(dst parquet.Row, row, leaf int) parquet.Row {
	defined := 0
	if c.isNull(row) {
		return append(dst, parquet.NullValue().Level(0, 0, leaf))
	} else if c.nullable {
		defined++
	}
	if c.count(row) == 0 {
		return append(dst, parquet.NullValue().Level(0, defined, leaf))
	} else if c.inList {
		defined++
	}
	for element := range c.count(row) {
		dst = append(dst, c.value(row, element).Level(min(element, 1), defined, leaf))
	}
	return dst
}

// write writes the table with parquet-go, which shares no page code with prunefs.
func (s shape) write(t *testing.T, path string) {
	t.Helper()
	file, err := os.Create(path)
	if err != nil {
		t.Fatal(err)
	}
	fields := parquet.Group{}
	options := []parquet.WriterOption{parquet.Compression(s.codec), parquet.MaxRowsPerRowGroup(int64(s.groupRows)), parquet.DataPageStatistics(false)}
	for _, c := range s.columns {
		fields[c.name] = c.node()
		options = append(options, parquet.SkipPageBounds(c.leafPath()...))
	}
	pageBytes := min(s.pageBytes, 256*mib/len(s.columns)) // the library allocates it for each column
	w := parquet.NewWriter(file, append(options, parquet.NewSchema("t", fields), parquet.PageBufferSize(pageBytes))...)
	var values parquet.Row
	for row := 0; row < s.rows && err == nil; row++ {
		values = values[:0]
		for leaf := range s.columns {
			values = s.columns[leaf].appendValues(values, row, leaf)
		}
		_, err = w.WriteRows([]parquet.Row{values})
	}
	if err := cmp.Or(err, w.Close(), file.Close()); err != nil {
		t.Fatal(err)
	}
}

// leafPath returns the names of the schema's elements down to the column's leaf.
func (c *shapeColumn) leafPath() []string {
	path := []string{c.name}
	if c.inStruct {
		path = append(path, "f")
	}
	if c.inList {
		path = append(path, "list", "element")
	}
	return path
}
