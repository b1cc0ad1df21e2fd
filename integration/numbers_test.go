package integration

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"prunefs/integration/harness"
)

// The table "numbers" has a column id and then c1 to c29, each a formula of id, so that
// a test can work out any view of it without the product.
const numberColumns = 30

func numberModulus(column int) int64 { return []int64{13, 1009, 100_003}[column%3] }

// makeNumbers returns a new folder that holds numbers.parquet.
func makeNumbers(t *testing.T, rows, rowGroupRows int) string {
	t.Helper()
	columns := []string{"id"}
	for c := 1; c < numberColumns; c++ {
		value := fmt.Sprintf("(id * %d %% %d)", 7919*c, numberModulus(c))
		if c%5 == 3 {
			value = "'v' || " + value
		}
		columns = append(columns, fmt.Sprintf("%s as c%d", value, c))
	}
	folder := t.TempDir()
	harness.DuckDB(t, fmt.Sprintf("copy (select %s from range(%d) t(id)) to '%s/numbers.parquet' (row_group_size %d)",
		strings.Join(columns, ","), rows, folder, rowGroupRows))
	return folder
}

// numbersView is some columns of the rows from one id on, as CSV.
type numbersView struct {
	columns    []int
	from, rows int64
	descending bool
}

func allNumbers(rows int) numbersView {
	view := numbersView{rows: int64(rows)}
	for c := range numberColumns {
		view.columns = append(view.columns, c)
	}
	return view
}

func (v numbersView) header() string {
	names := make([]string, len(v.columns))
	for i, c := range v.columns {
		names[i] = strings.Replace("c"+strconv.Itoa(c), "c0", "id", 1)
	}
	return strings.Join(names, ",")
}

func (v numbersView) path() string {
	order := ""
	if v.descending {
		order = "order/id.desc/"
	}
	return fmt.Sprintf("numbers/where/id.ge.%d/%sselect/%s/data.csv", v.from, order, v.header())
}

func (v numbersView) appendRow(line []byte, id int64) []byte {
	for _, c := range v.columns {
		value := id
		if c > 0 {
			value = id * int64(7919*c) % numberModulus(c)
		}
		if c%5 == 3 {
			line = append(line, 'v')
		}
		line = append(strconv.AppendInt(line, value, 10), ',')
	}
	line[len(line)-1] = '\n'
	return line
}

// verify reads a file from start to end, and compares it with the view.
func (v numbersView) verify(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader := bufio.NewReaderSize(file, 1<<20) // as cat reads
	want := []byte(v.header() + "\n")
	for i := max(v.from, 0); ; i++ {
		if got, err := reader.ReadSlice('\n'); err != nil || !bytes.Equal(got, want) {
			return fmt.Errorf("%s has %q (%w) in place of %q", path, got, err, want)
		}
		if i == v.rows {
			break
		}
		id := i
		if v.descending {
			id = v.rows - 1 - (i - max(v.from, 0))
		}
		want = v.appendRow(want[:0], id)
	}
	if rest, err := io.ReadAll(reader); err != nil || len(rest) > 0 {
		return fmt.Errorf("%s has %d bytes too many (%w)", path, len(rest), err)
	}
	return nil
}
