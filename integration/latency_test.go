package integration

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
	"prunefs/integration/storeserver"
)

// answerTogether holds back the requests of a kind until they have come for several files. A client
// that makes one at a time so fails. It returns a function that reports whether they came.
func answerTogether(server *s3server.Server, isOfKind func(s3server.Request) bool) (came func() bool) {
	const together = 8
	files, all := map[string]bool{}, make(chan struct{})
	server.SetFaults(func(r s3server.Request) s3server.Fault {
		if !isOfKind(r) {
			return nil
		}
		if !files[r.Key] && len(files) == together-1 {
			close(all)
		}
		files[r.Key] = true
		return func(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc) {
			select {
			case <-all:
				answer(w, r)
			case <-r.Context().Done():
			}
		}
	})
	return func() bool {
		select {
		case <-all:
			return true
		default:
			return false
		}
	}
}

// smallFiles returns a folder with the table t, of 20 files that are too long to come with their footers.
func smallFiles(t *testing.T) (dir string, names []string) {
	type row struct {
		ID    int64  `parquet:"id"`
		Kind  string `parquet:"kind,dict"`
		Noise []byte `parquet:"noise"`
	}
	dir, random := t.TempDir(), rand.NewChaCha8([32]byte{})
	for file := range 20 {
		rows := make([]row, 300)
		for i := range rows {
			rows[i] = row{int64(file*len(rows) + i), fmt.Sprint("kind ", i%7), make([]byte, 300)}
			_, _ = random.Read(rows[i].Noise)
		}
		var content bytes.Buffer
		if err := parquet.Write(&content, rows); err != nil {
			t.Fatal(err)
		}
		names = append(names, fmt.Sprintf("t/%02d.parquet", file))
		harness.WriteFile(t, dir+"/"+names[file], content.String())
	}
	harness.WriteFile(t, dir+"/ids.csv", "id\n5999\n3\n1700\n")
	return dir, names
}

func TestRowsThatAreUsedInTurnAreFetchedTogether(t *testing.T) {
	dir, _ := smallFiles(t)
	server := s3server.ForTest(t)
	for _, view := range []string{
		"ids.csv/join/id/from/t/select/id,kind/end/data.csv",
		"ids.csv/where/id.in/from/t/select/id/end/data.csv",
		"t/select/id,kind/data.xlsx",
	} {
		t.Run(view, func(t *testing.T) {
			came := answerTogether(server, isForFirstColumn)
			if harness.Mount(t, uploaded(t, server, dir)...).Read(view) != harness.Cat(t, dir, view) || !came() {
				t.Error("it differs from the local one, or its requests were not seen")
			}
		})
	}
}

func isForFirstColumn(r s3server.Request) bool {
	return strings.HasPrefix(r.Header.Get("Range"), "bytes=4-")
}

func TestSmallRemoteFilesAreFetchedTogetherForOneRowGroup(t *testing.T) {
	const view = "t/rowgroup/100000/data.parquet"
	dir, _ := smallFiles(t)
	server := s3server.ForTest(t)
	came := answerTogether(server, isForFirstColumn)
	joined := harness.Mount(t, uploaded(t, server, dir)...).Read(view)
	copied := harness.WriteFile(t, t.TempDir()+"/joined.parquet", joined)
	if harness.Cat(t, copied, "data.jsonl") != harness.Cat(t, dir, "t/data.jsonl") || !came() {
		t.Error("the rows differ from the local ones, or their requests were not seen")
	}
	if harness.Cat(t, append([]string{"--memory", "4MiB"}, uploaded(t, server, dir, view)...)...) != joined {
		t.Error("the bytes differ when little can be read ahead")
	}
}

func TestListedFilesAreLookedUpTogether(t *testing.T) {
	dir, names := smallFiles(t)
	web := storeserver.Web(t)
	if err := s3server.Upload(web, dir, ""); err != nil {
		t.Fatal(err)
	}
	args := []string{"--cache-dir", t.TempDir()}
	for _, name := range names {
		args = append(args, "--table", "t="+web.Root+"/"+name)
	}
	came := answerTogether(web.Front, func(s3server.Request) bool { return true })
	if got := harness.Mount(t, args...).Read("t/count"); got != "6000\n" || !came() {
		t.Errorf("the count is %q, or its requests were not seen", got)
	}
}

func TestTheFoldersAboveAPartitionAreCheckedTogether(t *testing.T) {
	const partition = "sales/year=2026/month=1/day=2/hour=3"
	server := storeserver.S3(t)
	if err := server.Put(partition+"/0.parquet", []byte(harness.ReadFile(t, harness.Lake()+"/orders.parquet"))); err != nil {
		t.Fatal(err)
	}
	came := answerTogether(server.Front, func(r s3server.Request) bool { return strings.Contains(r.Key, "/_") })
	got := harness.Mount(t, "--cache-dir", t.TempDir(), server.Root+"/"+partition).Read("count")
	if want := harness.Cat(t, harness.Lake(), "orders/count"); got != want || !came() {
		t.Errorf("the count is %q in place of %q, or its requests were not seen", got, want)
	}
}
