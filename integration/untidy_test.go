package integration

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

// untidyLake is a mount of testdata/untidy, with a folder called copies for its outputs.
type untidyLake struct {
	*harness.Mounted
	copies string
	count  *int
}

func mountUntidy(t *testing.T, remote bool, flags ...string) untidyLake {
	copies, args := t.TempDir(), []string{filepath.Join(harness.Root(), "testdata", "untidy")}
	if remote {
		args = uploaded(t, s3server.ForTest(t), args[0])
	}
	args = append(append(args, flags...), "--table", "copies="+copies, "--refresh", "0")
	return untidyLake{harness.Mount(t, args...), copies, new(int)}
}

// readCopy saves a data.parquet, and reads a view of that file.
func (l untidyLake) readCopy(t *testing.T, parquet, view string) string {
	*l.count++
	harness.WriteFile(t, fmt.Sprintf("%s/%d.parquet", l.copies, *l.count), l.For(t).Read(parquet))
	return l.For(t).Read(fmt.Sprintf("copies/%d/%s", *l.count, view))
}

// check runs one entry of an archive in testdata/untidy. Its name is one of:
//
//	PATH                      the file has this content, and a data.csv's rows survive data.parquet
//	PATH fails                the view's error has each of these lines in it
//	PARQUET then PATH         a view of a copy of that data.parquet has this content
func (l untidyLake) check(t *testing.T, name, want string) {
	m := l.For(t)
	if path, fails := strings.CutSuffix(name, " fails"); fails {
		if got, err := m.TryRead(path); err == nil {
			t.Fatalf("it gives %q", got)
		}
		message := m.Read(filepath.Dir(path) + "/error")
		for line := range strings.Lines(want) {
			if !strings.Contains(message, strings.TrimSpace(line)) {
				t.Errorf("the error lacks %q: %s", line, message)
			}
		}
		return
	}
	var results []string
	if parquet, view, copied := strings.Cut(name, " then "); copied {
		results = append(results, l.readCopy(t, parquet, view))
	} else {
		results = append(results, m.Read(name))
		if view, isRows := strings.CutSuffix(name, "data.csv"); isRows {
			results = append(results, l.readCopy(t, view+"data.parquet", "data.csv"))
		}
	}
	for i, got := range results {
		if got != want {
			t.Errorf("reading %d gives\n%s\nwant\n%s", i+1, got, want)
		}
	}
}

func TestUntidyLakes(t *testing.T) {
	archives, _ := filepath.Glob(harness.Testdata("untidy/*.txtar"))
	if len(archives) == 0 {
		t.Fatal("no cases")
	}
	for mode, mount := range map[string]func(*testing.T) untidyLake{
		"local":    func(t *testing.T) untidyLake { return mountUntidy(t, false) },
		"s3":       func(t *testing.T) untidyLake { return mountUntidy(t, true) },
		"unpruned": func(t *testing.T) untidyLake { return mountUntidy(t, false, "--pushdown-filters", "none") },
	} {
		t.Run(mode, func(t *testing.T) {
			lake := mount(t)
			for _, archive := range archives {
				for _, entry := range txtar.Parse([]byte(harness.ReadFile(t, archive))).Files {
					t.Run(entry.Name, func(t *testing.T) { lake.check(t, entry.Name, string(entry.Data)) })
				}
			}
		})
	}
}

func TestAFaultyWritersOtherColumnsStillSkip(t *testing.T) {
	if report := mountUntidy(t, false).Read("writers/arrow_11/where/plain.lt.a/explain"); !strings.Contains(report, "row groups: 0/1\n") {
		t.Errorf("explain says:\n%s", report)
	}
}

func TestExplainNamesAClash(t *testing.T) {
	if report := mountUntidy(t, false).Read("clash/explain"); !strings.Contains(report, `problem: column "zip" is int64 in `) {
		t.Errorf("explain says:\n%s", report)
	}
}

func TestPushdownNoneTrustsNoStatistics(t *testing.T) {
	lake := mountUntidy(t, false, "--pushdown-filters", "none")
	for name, want := range map[string]string{
		"writers/unknown/agg/max.x,count.x/data.csv":                                                     "max_x,count_x\n900,2\n",
		"writers/unknown/where/x.gt.5/count":                                                             "1\n",
		"writers/unknown/order/x.desc/limit/1/data.csv":                                                  "x\n900\n",
		"writers/unknown/data.parquet then meta/chunks/select/stats_max_value,stats_null_count/data.csv": "stats_max_value,stats_null_count\n,\n",
		"false_nulls/agg/count.x/data.csv fails":                                                         "false_nulls/1.parquet\n",
	} {
		t.Run(name, func(t *testing.T) { lake.check(t, name, want) })
	}
}
