package integration

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

// However a filter on a partition column is spelled, the view opens that partition alone.
var onePartitionViews = map[string]string{
	"select/ship-date,k/where/k.eq.7":                 "ship-date,k 5,7 5,7",
	"with/v*2 as w/where/k.eq.7/select/w":             "w 2 4",
	"group/k/agg/sum.v/where/sum_v.gt.0/where/k.eq.7": "k,sum_v 7,3",
	"group/k/agg/sum.v/where/sum_v > 0 and k == 7":    "k,sum_v 7,3",
	"select/k as key,v/order/v.desc/where/key.eq.7":   "key,v 7,2 7,1",
	"per/k/limit/1/where/k.eq.7/select/v":             "v 1",
}

// partitionedFolder writes 200 partitions. Any but the seventh fails if it is opened.
func partitionedFolder(t *testing.T) string {
	dir := t.TempDir()
	for k := range 200 {
		content := "not Parquet, and never to be read"
		if k == 7 {
			content = harness.Cat(t, harness.Lake(), `loads/limit/2/select/id as v,5 as "ship-date"/data.parquet`)
		}
		harness.WriteFile(t, filepath.Join(dir, fmt.Sprintf("k=%d", k), "part.parquet"), content)
	}
	return dir
}

func TestFiltersReachTheScan(t *testing.T) {
	dir := partitionedFolder(t)
	server := s3server.ForTest(t)
	if err := s3server.Upload(server, dir, "t"); err != nil {
		t.Fatal(err)
	}
	local := harness.Mount(t, dir)
	remote := harness.Mount(t, "--endpoint", server.Endpoint(), "--cache-dir", t.TempDir(), "s3://"+s3server.Bucket+"/t")
	for _, m := range []*harness.Mounted{local, remote} {
		for view, want := range onePartitionViews {
			if got := strings.Join(strings.Fields(m.Read(view+"/data.csv")), " "); got != want {
				t.Errorf("%s: got %s, want %s", view, got, want)
			}
		}
	}
	for _, request := range server.Requests() {
		if !request.List && strings.Contains(request.Key, "k=") && !strings.Contains(request.Key, "k=7/") {
			t.Errorf("an unwanted partition was read: %v", request)
		}
	}
	for _, m := range []*harness.Mounted{local, remote} {
		if _, err := m.TryRead("limit/9/where/k.eq.7/data.csv"); err == nil {
			t.Error("a filter after a limit ruled files out")
		}
	}
}

func TestAColumnIsNotTheExpressionThatItsNameSpells(t *testing.T) {
	const view = `loads/select/id as a,id as b,0 as "a + b"/group/a+b as s/agg/"a + b" as y/data.csv`
	if got := harness.Prunefs(t, "cat", harness.Lake(), view); got.Code == 0 || !strings.Contains(got.Stderr, "neither in group/") {
		t.Errorf("got %+v, want it refused", got)
	}
}
