package delta

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/jsonlite"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// numRecords returns the row count in a file's statistics, or scan.Unknown.
func numRecords(stats string) int64 {
	if stats == "" {
		return scan.Unknown
	}
	// Writers put it first, which spares reading the rest of every file's statistics.
	if rest, ok := strings.CutPrefix(stats, `{"numRecords":`); ok && strings.HasSuffix(rest, "}") {
		return parseCount(strings.TrimSpace(rest[:strings.IndexAny(rest, ",}")]))
	}
	return parseCount(member(stats, "numRecords"))
}

func parseCount(token string) int64 {
	if token == "" {
		return scan.Unknown
	}
	n, err := strconv.ParseUint(token, 10, 62)
	if err != nil {
		return scan.Unknown
	}
	return int64(n)
}

// statsColumn is a flat column, or struct field, that statistics may describe.
type statsColumn struct {
	path []string // of physical names
	typ  *vector.Type
}

// recorded is what one file's statistics say of one column. It is not yet proof.
type recorded struct {
	min, max vector.Value // null if absent or unreadable
	nulls    int64        // or scan.Unknown
	tight    bool         // else the bounds may cover rows that are gone
}

func (s statsColumn) read(stats string) recorded {
	var low, high, nulls, tight string
	c := newCursor(stats)
	c.object(func(key string) {
		switch key {
		case "minValues":
			low = c.find(s.path)
		case "maxValues":
			high = c.find(s.path)
		case "nullCount":
			nulls = c.find(s.path)
		case "tightBounds":
			tight = c.raw()
		default:
			c.raw()
		}
	})
	if c.end() != nil {
		low, high, nulls = "", "", ""
	}
	return recorded{min: s.value(low), max: s.value(high), nulls: parseCount(nulls), tight: tight != "false"}
}

func (s statsColumn) value(token string) vector.Value {
	unknown := vector.Value{Null: true}
	// Writers do not agree on how to spell binary bounds, and intervals have no stored order.
	if token == "" || s.typ.Kind == vector.Binary || s.typ.Kind == vector.Interval || s.typ.Kind == vector.String && token[0] != '"' {
		return unknown
	}
	if token[0] == '"' {
		var err error
		token, err = jsonlite.Unquote(token)
		if err != nil {
			return unknown
		}
	}
	if value, ok := parseValue(s.typ, token); ok {
		return value
	}
	return unknown
}

// Spark's legacy mode stores earlier dates and times in the Julian calendar, days
// away from what it puts in the statistics. Some of its releases also drop the
// seconds from a zone's offset; the last such offset ended in 1972.
var (
	firstTrustedDay   = time.Date(1582, time.October, 15, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay
	firstTrustedMicro = time.Date(1900, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	wholeMinutesSince = time.Date(1973, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
)

// The directions in which a bound is loosened.
const (
	down = -1
	up   = +1
)

// loosen moves a recorded bound outward until it holds whichever writer made it,
// or returns null. widened says that the column may once have been narrower.
func loosen(t *vector.Type, bound vector.Value, direction int64, widened bool) vector.Value {
	if bound.Null {
		return bound
	}
	switch t.Kind {
	case vector.String:
		// Either bound may be a prefix, and a maximum may have a marker added that
		// sorts below some characters. No UTF-8 byte is as high as 0xFF.
		bound.Text = strings.TrimRight(bound.Text, "\x7f\uFFFD\U0010FFFF")
		if direction == up {
			bound.Text += "\xff"
		}
	case vector.Date:
		bound.Null = bound.Int < firstTrustedDay
	case vector.Timestamp:
		bound.Null = bound.Int < firstTrustedMicro
		if t.UTC && bound.Int < wholeMinutesSince {
			bound.Int += direction * time.Minute.Microseconds()
		}
		if direction == up { // times are cut to milliseconds
			bound.Int += 999
		}
	case vector.Float:
		if widened && t.Bits == 64 { // the float 3.4 is not the double 3.4
			outer := float64(math.Nextafter32(float32(bound.Float), float32(math.Inf(int(direction)))))
			if (outer > bound.Float) == (direction == up) {
				bound.Float = outer
			}
		}
		bound.Null = math.IsNaN(bound.Float)
	case vector.Decimal:
		return loosenDecimal(t, bound, direction)
	}
	return bound
}

// loosenDecimal allows for delta-rs, which passes bounds through a float64, good to
// about 15 digits, and those of whole numbers through a saturating int64.
func loosenDecimal(t *vector.Type, bound vector.Value, direction int64) vector.Value {
	unscaled := vector.Unscaled(t, bound)
	if t.Scale == 0 && unscaled.IsInt64() && (unscaled.Int64() == math.MaxInt64 || unscaled.Int64() == math.MinInt64) {
		return vector.Value{Null: true}
	}
	margin := new(big.Int).Abs(unscaled)
	margin.Quo(margin, big.NewInt(direction*1e14))
	if unscaled.Add(unscaled, margin).CmpAbs(vector.Pow10(t.Precision).Big()) >= 0 {
		return vector.Value{Null: true}
	}
	return vector.FromUnscaled(t, unscaled)
}

// blockBounds is what the statistics of a block's files prove about one column.
type blockBounds struct {
	min, max *vector.Vector // null where nothing is proven
	nulls    []int64
	tight    []bool
	size     int64
}

func (s statsColumn) prove(b *block, widened bool) *blockBounds {
	proven := &blockBounds{nulls: make([]int64, b.len()), tight: make([]bool, b.len())}
	lows, highs := vector.NewBuilder(s.typ), vector.NewBuilder(s.typ)
	stats := b.stats()
	for row := range int32(b.len()) {
		r := s.read(stats.at(row))
		low, high := loosen(s.typ, r.min, down, widened), loosen(s.typ, r.max, up, widened)
		if !low.Null && !high.Null && vector.Compare(s.typ, low, high) > 0 {
			low.Null, high.Null = true, true
		}
		lows.AppendValue(low)
		highs.AppendValue(high)
		proven.nulls[row], proven.tight[row] = r.nulls, r.tight && b.deletionsOf(row) == nil
	}
	proven.min, proven.max = lows.Vector(), highs.Vector()
	proven.size = lows.Size() + highs.Size() + int64(9*b.len()) + 1024
	return proven
}

// at returns the bounds of the file in a row of the block. Deleting rows leaves
// bounds true, and "no nulls" and "all nulls" too, but nothing exact. Statistics
// say nothing of NaN.
func (p *blockBounds) at(row int, fileRows int64) expr.Bounds {
	low, high, nulls := p.min.Value(row), p.max.Value(row), p.nulls[row]
	bounds := expr.Bounds{HasMin: !low.Null, HasMax: !high.Null}
	if bounds.HasMin {
		bounds.Min = low
	}
	if bounds.HasMax {
		bounds.Max = high
	}
	kind := p.min.Type.Kind // loosen leaves these two as they were recorded
	bounds.Exact = p.tight[row] && bounds.HasMin && bounds.HasMax && (kind == vector.Int || kind == vector.Date)
	bounds.NoNulls = nulls == 0
	bounds.AllNulls = nulls > 0 && nulls == fileRows && !bounds.HasMin && !bounds.HasMax
	if p.tight[row] && (bounds.NoNulls || bounds.AllNulls || nulls > 0 && nulls < fileRows) {
		bounds.Nulls, bounds.HasNullCount = nulls, true
	}
	return bounds
}
