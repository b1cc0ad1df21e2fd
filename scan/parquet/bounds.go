package parquet

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// Bounds returns what can be trusted of a chunk's statistics, in the leaf's own type.
func (f *Footer) Bounds(rowGroup int, leaf *Node) expr.Bounds {
	chunk := &f.RowGroups[rowGroup].Chunks[leaf.Leaf]
	if chunk.Encrypted {
		return expr.Bounds{}
	}
	return f.trusted(leaf, chunk, &chunk.Statistics, chunk.Values)
}

// ColumnBounds returns what the footer proves about a column in a row group.
func (f *Footer) ColumnBounds(rowGroup int, c *Column) expr.Bounds {
	switch {
	case c.node == nil:
		return c.missingBounds(f.RowGroups[rowGroup].Rows)
	case c.isLeaf():
		return c.converted(f.Bounds(rowGroup, c.node))
	default:
		return expr.Bounds{NoNulls: c.node.Defined == 0}
	}
}

// OnlyNulls reports whether the footer proves that no leaf at or below n holds a value.
func (f *Footer) OnlyNulls(n *Node) bool {
	if n.Element == nil {
		return !slices.ContainsFunc(n.asStored().Children, func(child *Node) bool { return !f.OnlyNulls(child) })
	}
	for i := range f.RowGroups {
		if f.RowGroups[i].Rows > 0 && !f.Bounds(i, n).AllNulls {
			return false
		}
	}
	return true
}

// mayHoldNulls is false if the schema, or a null count that can be trusted, rules nulls out.
func (f *Footer) mayHoldNulls(leaf *Node, chunk *Chunk) bool {
	return leaf.Defined > 0 && (chunk.Statistics.Nulls != 0 || f.writer.faultsIn(leaf, chunk)&wrongNullCounts != 0)
}

// trusted keeps those statistics of a chunk, or of one of its pages, that are proofs.
func (f *Footer) trusted(leaf *Node, chunk *Chunk, s *Statistics, entries int64) expr.Bounds {
	var b expr.Bounds
	faults := f.writer.faultsIn(leaf, chunk)
	if faults&wrongBounds == 0 {
		b = f.trustedRange(leaf, s)
		b.Exact = b.Exact && faults&looseBounds == 0
	}
	// Writers leave NaN out of the bounds, so only a count rules it out.
	b.NoNaN = leaf.Field.Type.Kind != vector.Float || s.NaNs == 0
	switch {
	case leaf.Defined == 0:
		b.HasNullCount = true
	case faults&wrongNullCounts != 0, faults&excessNullCounts != 0 && s.Nulls != 0:
	case s.Nulls >= 0 && s.Nulls < entries, s.Nulls == entries && !b.HasMin: // bounds belie "all null"
		b.Nulls, b.HasNullCount = s.Nulls, true
	}
	b.NoNulls = b.HasNullCount && b.Nulls == 0
	b.AllNulls = b.Nulls == entries && entries > 0
	return b
}

// trustedRange returns the least and greatest value, unless their order is in doubt or they
// cannot be right.
func (f *Footer) trustedRange(leaf *Node, s *Statistics) expr.Bounds {
	e, t := leaf.Element, leaf.Field.Type
	if !hasOrder(leaf) {
		return expr.Bounds{}
	}
	// Before column orders, every type was compared as signed numbers or signed bytes.
	signed := !e.isBytes() && t.Kind != vector.Uint
	low, high := s.Min, s.Max
	switch {
	case low == nil && high == nil && signed:
		low, high = s.LegacyMin, s.LegacyMax
	case leaf.Order == OrderAbsent && !signed && !f.writer.impliedOrder:
		return expr.Bounds{}
	}
	least, ok := Statistic(leaf, low)
	greatest, alsoOK := Statistic(leaf, high)
	// NaN compares above every number, so a NaN minimum alone makes the range inverted.
	if !ok || !alsoOK || math.IsNaN(greatest.Float) || vector.Compare(t, least, greatest) > 0 {
		return expr.Bounds{}
	}
	b := expr.Bounds{Min: least, Max: greatest, HasMin: true, HasMax: true}
	switch {
	case t.IsText() && (s.MinExact == True && !utf8.Valid(low) || s.MaxExact == True && !utf8.Valid(high)):
		// Only a bound that was cut short has a reason not to be text.
		return expr.Bounds{}
	case t.IsText() || t.Kind == vector.Binary:
		// A maximum may be a value cut short, and not all writers then round it up.
		if s.MaxExact != True {
			b.Max.Text, b.HasMax = AfterPrefix(greatest.Text, t.IsText())
			b.MaxRounded = true
		}
	case t.Kind == vector.Float:
		// A zero bound has a fixed sign, whichever zero the rows hold.
		b.Exact = s.MinExact != False && s.MaxExact != False && least.Float != 0 && greatest.Float != 0
	default:
		b.Exact = s.MinExact != False && s.MaxExact != False
	}
	return b
}

// hasOrder reports whether writers agree on the order of a leaf's values.
func hasOrder(leaf *Node) bool {
	e := leaf.Element
	switch e.annotation().Kind {
	case 0, LogicalDecimal, LogicalString, LogicalEnum, LogicalJSON, LogicalBSON, LogicalUUID,
		LogicalDate, LogicalTime, LogicalTimestamp, LogicalInteger:
	default:
		return false
	}
	return e.Physical != format.Int96 && leaf.Order != OrderUnknown
}

// Statistic decodes a bound, which is a PLAIN value with no length before it.
func Statistic(leaf *Node, data []byte) (vector.Value, bool) {
	e, t := leaf.Element, leaf.Field.Type
	switch {
	case data == nil:
		return vector.Value{}, false
	case e.Physical == format.Boolean:
		if len(data) != 1 {
			return vector.Value{}, false
		}
		return vector.Value{Int: int64(data[0])}, data[0] <= 1
	case t.IsText() || t.Kind == vector.Binary:
		return vector.Value{Text: vector.AsString(data)}, true
	case len(data) == 0 || e.width() > 0 && len(data) != e.width():
		return vector.Value{}, false
	}
	var (
		values = plainValues{plainPage: plainPage{leaf: leaf}}
		one    vector.Vector
		err    error
	)
	one.Reset(t, 1)
	if e.isBytes() {
		arrays := values.arraysFor(&one, 0, 1)
		arrays[0] = vector.AsString(data)
		err = values.storeArrays(&one, 0, arrays)
	} else {
		err = values.storeFixed(&one, 0, data)
	}
	return one.Value(0), err == nil
}

// AfterPrefix returns a string above all that start with prefix, if there is one. For
// text it is valid UTF-8, so that it can be written as a statistic again.
func AfterPrefix(prefix string, text bool) (string, bool) {
	text = text && utf8.ValidString(prefix)
	for prefix != "" {
		last, size := rune(prefix[len(prefix)-1]), 1
		if text {
			last, size = utf8.DecodeLastRuneInString(prefix)
		}
		prefix = prefix[:len(prefix)-size]
		switch {
		case text && utf8.ValidRune(last+1):
			return prefix + string(last+1), true
		case !text && last < 0xFF:
			return prefix + string([]byte{byte(last + 1)}), true
		}
	}
	return "", false
}
