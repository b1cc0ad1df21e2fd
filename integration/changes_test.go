package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"prunefs/integration/harness"
)

func TestChangeFeedCorpus(t *testing.T) {
	corpus := harness.Corpus(t)
	harness.NeedPython(t, "pyarrow", "numpy")
	shared, compare := harness.Mount(t, corpus), startComparer(t)
	for _, line := range strings.Split(strings.TrimSpace(harness.ReadFile(t, corpus+"/changes.tsv")), "\n")[1:] {
		f := strings.Split(line, "\t")
		source, versions, rows, expected := f[0], strings.TrimSuffix(f[1]+","+f[2], ","), f[3], f[4]
		t.Run(source+"/"+versions, func(t *testing.T) {
			m, view := shared.For(t), source+"/changes/"+versions
			if count := m.Read(view + "/count"); count != rows+"\n" {
				t.Errorf("count is %q, want %s", count, rows)
			}
			for _, output := range []string{"data.parquet", "data.csv"} {
				saved := harness.WriteFile(t, filepath.Join(t.TempDir(), output), m.Read(view+"/drop/_commit_timestamp/"+output))
				if difference := compare(t, filepath.Join(corpus, expected), saved); difference != "" {
					t.Errorf("%s: %s", output, difference)
				}
			}
		})
	}
}

// feedTable writes a Delta table of one column, id, whose files are views of the sample lake.
type feedTable struct {
	t       *testing.T
	dir     string
	version int
}

// file writes a data file, and returns the members of an action that names it.
func (f *feedTable) file(name, view string) string {
	content := harness.Cat(f.t, harness.Lake(), view+"/data.parquet")
	harness.WriteFile(f.t, filepath.Join(f.dir, name), content)
	return fmt.Sprintf(`"path":%q,"size":%d,"partitionValues":{}`, name, len(content))
}

func (f *feedTable) commit(actions ...string) {
	info := fmt.Sprintf(`{"commitInfo":{"inCommitTimestamp":%d}}`, 1_800_000_000_000+f.version*1000)
	harness.WriteFile(f.t, fmt.Sprintf("%s/_delta_log/%020d.json", f.dir, f.version), info+"\n"+strings.Join(actions, "\n"))
	f.version++
}

func feedMetadata(column string, feed bool) string {
	schema, _ := json.Marshal(fmt.Sprintf(`{"type":"struct","fields":[{"name":%q,"type":"long","nullable":true,"metadata":{}}]}`, column))
	return fmt.Sprintf(`{"metaData":{"id":"t","schemaString":%s,"configuration":{"delta.enableInCommitTimestamps":"true","delta.enableChangeDataFeed":"%t"}}}`, schema, feed)
}

func TestChangeFeed(t *testing.T) {
	f := &feedTable{t: t, dir: t.TempDir()}
	action := func(kind string, members ...string) string {
		return fmt.Sprintf(`{%q:{%s}}`, kind, strings.Join(members, ","))
	}
	// These are the Z85 of a bitmap of row 1, padded as in Rust, and of one of rows 1 and 2.
	const inline = `"deletionVector":{"storageType":"i","pathOrInlineDv":%q,"sizeInBytes":%d,"cardinality":%d}`
	second := fmt.Sprintf(inline, "^Bg9^0rr910000000000iXQKl0rr91000005c8Xg##031", 34, 1)
	secondAndThird := fmt.Sprintf(inline, "^Bg9^0rr910000000000iXQKl0rr91000315c8Xg0rrf3", 36, 2)
	a := f.file("a.parquet", "loads/limit/3/select/id,CAST(NULL AS VARCHAR) as _change_type")
	b := f.file("b.parquet", "loads/offset/3/limit/2/select/id")
	moved := f.file("moved.parquet", "loads/offset/3/limit/2/select/id")
	updated := f.file("updated.parquet", "loads/offset/3/limit/2/select/id*10 as id")
	recorded := f.file("_change_data/c.parquet", "loads/where/id.eq.4/select/id,'update_preimage' as _change_type")

	f.commit(`{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["deletionVectors"],"writerFeatures":["inCommitTimestamp"]}}`, feedMetadata("id", false))
	f.commit(feedMetadata("id", true), action("add", a), action("add", b))
	f.commit(action("remove", a), action("add", a, second))
	f.commit(action("remove", a, second), action("add", a, secondAndThird))
	f.commit(action("remove", b, `"dataChange":false`), action("add", moved, `"dataChange":false`))
	f.commit(action("remove", moved), action("add", updated), action("cdc", recorded, `"dataChange":false`))
	f.commit(action("remove", a, secondAndThird), action("add", a, second))
	f.commit(action("remove", `"path":"updated.parquet"`), action("remove", a, second))
	f.commit(feedMetadata("other", true))

	m := harness.Mount(t, f.dir)
	const columns = "/select/id,_change_type,_commit_version/csv/header.false/data.csv"
	for view, want := range map[string]string{
		"changes/1,1": "1,insert,1 2,insert,1 3,insert,1 4,insert,1 5,insert,1",
		"changes/2,3": "2,delete,2 3,delete,3",
		"changes/4,5": "4,update_preimage,5",
		"changes/6,7": "3,insert,6 1,delete,7 3,delete,7 40,delete,7 50,delete,7",
		"changes/1,7/where/_change_type.starts.update":                "4,update_preimage,5",
		"changes/1,7/where/_commit_timestamp.eq.2027-01-15T08:00:02Z": "2,delete,2",
	} {
		if got := strings.Join(strings.Fields(m.Read(view+columns)), " "); got != want {
			t.Errorf("%s: got %s, want %s", view, got, want)
		}
	}
	if got := m.Read("changes/8/data.csv"); got != "other,_change_type,_commit_version,_commit_timestamp\n" {
		t.Errorf("a commit with no changed rows gives %q", got)
	}

	for _, gone := range []string{"b.parquet", "_change_data/c.parquet"} {
		if err := os.Remove(filepath.Join(f.dir, gone)); err != nil {
			t.Fatal(err)
		}
	}
	m = harness.Mount(t, f.dir)
	for view, want := range map[string]string{
		"changes/0,3": "was off at version 0",
		"changes/7":   "read changes/7,7 and the rest apart",
		"changes/9":   "the latest is 8",
		"changes/3,2": "the older version first",
		"changes/1,1": "vacuumed",
		"changes/5,5": "vacuumed",
	} {
		if count, err := m.TryRead(view + "/count"); err == nil || !strings.Contains(m.Read(view+"/error"), want) {
			t.Errorf("%s: got %q, %v; want an error with %q", view, count, err, want)
		}
	}
}
