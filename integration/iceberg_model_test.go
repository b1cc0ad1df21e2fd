package integration

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"prunefs/integration/harness"
	"prunefs/integration/icebergtable"
)

// icebergModel writes a random table, and keeps the rows that should be alive in it.
type icebergModel struct {
	*rand.Rand
	table *icebergtable.Table
	files []*modelFile
}

type modelFile struct {
	icebergtable.File
	deleted   map[int64]bool
	positions []int64 // those that position deletes name, which a vector must repeat
	hasVector bool
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// The values lie on and beside the edges of partitions, on both sides of zero and of 1970.
func (m *icebergModel) id() int64 { return m.Int64N(41) - 20 }

func (m *icebergModel) time() int64 {
	edge := time.Date(oneOf(m.Rand, 1969, 1970, 2024), oneOf(m.Rand, time.January, time.March), 1+m.IntN(2), m.IntN(2), 0, 0, 0, time.UTC)
	return edge.UnixMicro() + m.Int64N(3) - 1
}

func (m *icebergModel) name() string {
	return oneOf(m.Rand, "a", "ab", "abc", "abz", "ac", "b", "é", "éé€", "😀")
}

func (m *icebergModel) value() float64 { return oneOf(m.Rand, -1.5, 0, 2, 3.5, math.NaN()) }

func orNull[T any](r *rand.Rand, value T) *T { return oneOf(r, nil, &value, &value, &value, &value) }

func (m *icebergModel) commit() {
	if m.IntN(2) == 0 {
		m.table.PartitionBy(
			oneOf(m.Rand, "bucket[3](id)", "truncate[10](id)", "truncate[2](name)", "identity(name)", "bucket[4](name)"),
			oneOf(m.Rand, "year(ts)", "month(ts)", "day(ts)", "hour(ts)", "bucket[2](ts)"))
	}
	var added []icebergtable.File
	// Equality deletes spare the rows of their own commit, and position deletes do not.
	if m.IntN(3) == 0 {
		ids := []int64{m.id(), m.id(), m.id()}
		added = append(added, m.table.WriteEqualities(ids...))
		for _, f := range m.files {
			for position, row := range f.Rows {
				f.deleted[int64(position)] = f.deleted[int64(position)] || slices.Contains(ids, row.ID)
			}
		}
	}
	rows := make([]icebergtable.Row, 1+m.IntN(8))
	for i := range rows {
		rows[i] = icebergtable.Row{ID: m.id(), Time: orNull(m.Rand, m.time()), Name: orNull(m.Rand, m.name()), Value: orNull(m.Rand, m.value())}
	}
	for _, file := range m.table.WriteData(rows...) {
		if m.IntN(2) == 0 {
			file.DropStatistics()
		}
		added, m.files = append(added, file), append(m.files, &modelFile{File: file, deleted: map[int64]bool{}})
	}
	if f := oneOf(m.Rand, m.files...); !f.hasVector {
		position := m.Int64N(int64(len(f.Rows)))
		f.deleted[position], f.positions, f.hasVector = true, append(f.positions, position), m.IntN(2) == 0
		if f.hasVector {
			added = append(added, m.table.WriteVector(f.File, f.positions...))
		} else {
			added = append(added, m.table.WritePositions(f.File, position))
		}
	}
	m.table.Commit(added...)
}

// filter returns a random predicate as a path spells it, and as a function.
func (m *icebergModel) filter() (string, func(icebergtable.Row) bool) {
	var column, literal string
	var compare func(icebergtable.Row) (order int, null bool)
	switch column = oneOf(m.Rand, "id", "ts", "ts", "name", "value"); column {
	case "id":
		id := m.id()
		literal, compare = fmt.Sprint(id), func(r icebergtable.Row) (int, bool) { return compareNullable(&r.ID, id) }
	case "ts":
		at := m.time()
		literal, compare = time.UnixMicro(at).UTC().Format(time.RFC3339Nano), func(r icebergtable.Row) (int, bool) { return compareNullable(r.Time, at) }
	case "name":
		literal = m.name()
		compare = func(r icebergtable.Row) (int, bool) { return compareNullable(r.Name, literal) }
	case "value":
		literal, compare = "2", func(r icebergtable.Row) (int, bool) {
			if r.Value != nil && math.IsNaN(*r.Value) { // which is above every number
				return 1, false
			}
			return compareNullable(r.Value, 2)
		}
	}
	if m.IntN(8) == 0 {
		return column + " is null", func(r icebergtable.Row) bool { _, null := compare(r); return null }
	}
	operator := oneOf(m.Rand, "eq", "eq", "ne", "lt", "le", "gt", "ge")
	passing := map[string][]int{"eq": {0}, "ne": {-1, 1}, "lt": {-1}, "le": {-1, 0}, "gt": {1}, "ge": {0, 1}}[operator]
	return column + "." + operator + "." + literal, func(r icebergtable.Row) bool {
		order, null := compare(r)
		return !null && slices.Contains(passing, order)
	}
}

func compareNullable[T cmp.Ordered](value *T, with T) (order int, null bool) {
	if value == nil {
		return 0, true
	}
	return cmp.Compare(*value, with), false
}

func (m *icebergModel) idsPassing(passes func(icebergtable.Row) bool) (ids []int64) {
	for _, f := range m.files {
		for position, row := range f.Rows {
			if !f.deleted[int64(position)] && passes(row) {
				ids = append(ids, row.ID)
			}
		}
	}
	return ids
}

// No filter may lose a row, or bring a deleted one back, whatever it lets the scan skip.
func TestIcebergAgainstModel(t *testing.T) {
	const tables, commits, filters = 6, 6, 25
	source := t.TempDir()
	mount := harness.Mount(t, "--refresh=0", source)
	for seed := range uint64(tables) {
		name := fmt.Sprint("seed", seed)
		m := &icebergModel{Rand: rand.New(rand.NewPCG(seed, 0)), table: newIceberg(t, source+"/"+name, "")}
		m.table.Version = 3
		for range commits {
			m.commit()
		}
		for range filters {
			spelled, passes := m.filter()
			view, want := name+"/where/"+spelled, m.idsPassing(passes)
			if got := idsIn(mount, view); got != strings.Trim(fmt.Sprint(want), "[]") {
				t.Errorf("%s has the ids [%s], want %v", view, got, want)
			}
			if count := mount.Read(view + "/count"); count != fmt.Sprintln(len(want)) {
				t.Errorf("%s/count is %q, want %d", view, count, len(want))
			}
		}
	}
}
