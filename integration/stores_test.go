package integration

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
	"prunefs/integration/storeserver"
)

// copiedTo uploads a folder, and returns its URL.
func copiedTo(t *testing.T, server storeserver.Store, dir string) string {
	t.Helper()
	prefix := "ware house/" + filepath.Base(dir)
	if err := s3server.Upload(server, dir, prefix); err != nil {
		t.Fatal(err)
	}
	return server.Root + "/" + prefix
}

func TestDeltaCorpusFromEmulators(t *testing.T) {
	corpus := harness.Corpus(t)
	for name, start := range map[string]func(testing.TB) storeserver.Store{"GCS": storeserver.FakeGCS, "Azure": storeserver.Azurite} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			runCases(t, harness.Corpus(t), "delta", func(t *testing.T, dir string) *harness.Mounted {
				if dir == corpus {
					return harness.Mount(t, "--cache-dir", t.TempDir(), "--table", "delta="+copiedTo(t, server, dir+"/delta"))
				}
				return harness.Mount(t, "--cache-dir", t.TempDir(), copiedTo(t, server, dir))
			})
		})
	}
}

func TestOneMountHoldsEveryStore(t *testing.T) {
	gcs, adls, web := storeserver.GCS(t), storeserver.ADLS(t), storeserver.Web(t)
	first, second := storeserver.S3(t), storeserver.S3(t)
	// The two S3 servers hold different tables under one URL, and want different keys.
	for key, server := range map[string]storeserver.Store{"flights": first, "orders": second} {
		if err := server.Put("t.parquet", []byte(harness.ReadFile(t, harness.Lake()+"/"+key+".parquet"))); err != nil {
			t.Fatal(err)
		}
		server.Front.SetFaults(func(r s3server.Request) s3server.Fault {
			return map[bool]s3server.Fault{false: s3server.Deny}[strings.Contains(r.Header.Get("Authorization"), "Credential="+key)]
		})
	}
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", harness.WriteFile(t, t.TempDir()+"/credentials",
		"[one]\naws_access_key_id=flights\naws_secret_access_key=x\n[two]\naws_access_key_id=orders\naws_secret_access_key=x\n"))
	webFile := strings.Replace(copiedTo(t, web, harness.Lake()), " ", "%20", 1) + "/loads.parquet"
	config := harness.WriteFile(t, t.TempDir()+"/prunefs.toml", fmt.Sprintf(`[tables]
flights = { source = "s3://lake/t.parquet", endpoint = %q, profile = "one" }
orders = { source = "s3://lake/t.parquet", endpoint = %q, profile = "two" }
sales = { source = %q }
events = { source = %q }
loads = { source = %q }
`, first.Endpoint(), second.Endpoint(), copiedTo(t, gcs, harness.Lake()+"/sales"), copiedTo(t, adls, harness.Lake()+"/events"), webFile))
	m := harness.Mount(t, "--cache-dir", t.TempDir(), "--config", config)
	near := harness.Mount(t, harness.Lake())
	for _, table := range []string{"flights", "orders", "sales", "events", "loads"} {
		for _, output := range []string{"/data.csv", "/data.parquet"} {
			if m.Read(table+output) != near.Read(table+output) {
				t.Errorf("%s%s differs from the local one", table, output)
			}
		}
	}
}

func TestViewsFetchOnlyWhatTheyNeed(t *testing.T) {
	type row struct{ Year, A, B, C, D int64 }
	rows := make([]row, 120_000)
	for i := range rows {
		n := int64(i)
		rows[i] = row{2020 + n/30_000, n * 7919, n * 104_729, n * 31, n * 17}
	}
	dir := t.TempDir()
	if err := parquet.WriteFile(dir+"/t.parquet", rows, parquet.MaxRowsPerRowGroup(10_000)); err != nil {
		t.Fatal(err)
	}
	content := harness.ReadFile(t, dir+"/t.parquet")
	file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
	if err != nil {
		t.Fatal(err)
	}
	footer := int64(binary.LittleEndian.Uint32([]byte(content[len(content)-8:])))
	for name, start := range map[string]func(testing.TB) storeserver.Store{"GCS": storeserver.GCS, "Azure": storeserver.ADLS, "web": storeserver.Web} {
		server := start(t)
		source := copiedTo(t, server, dir) + "/t.parquet"
		for years := range 2 {
			needed := footer
			for _, group := range file.Metadata().RowGroups[3:][:3*(years+1)] {
				needed += group.Columns[1].MetaData.TotalCompressedSize + group.Columns[3].MetaData.TotalCompressedSize
			}
			view := fmt.Sprintf("where/Year.ge.2021/where/Year.le.%d/select/A,C/data.csv", 2021+years)
			server.Front.Reset()
			if harness.Cat(t, "--cache-dir", t.TempDir(), source, view) != harness.Cat(t, dir+"/t.parquet", view) {
				t.Errorf("%s: the rows differ from the local ones", name)
			}
			// The footer is found by reading the file's last 64 KiB, which is more than a tenth of the smaller view.
			sent := server.Front.Bytes()
			t.Logf("%s: %.3f times the %d bytes needed", name, float64(sent)/float64(needed), needed)
			if sent > needed+max(needed/10, 64<<10) {
				t.Errorf("%s: %d bytes were sent, for %d of footer and chunks: %v", name, sent, needed, server.Front.Requests())
			}
		}
	}
}

func TestSecretsInASourceAreNeverShown(t *testing.T) {
	const secret = "precious"
	for name, start := range map[string]func(testing.TB) storeserver.Store{"Azure": storeserver.ADLS, "web": storeserver.Web} {
		t.Run(name, func(t *testing.T) {
			server, cache := start(t), t.TempDir()
			if err := server.Put("flights.parquet", []byte(harness.ReadFile(t, harness.Lake()+"/flights.parquet"))); err != nil {
				t.Fatal(err)
			}
			server.Front.SetFaults(func(r s3server.Request) s3server.Fault {
				return map[bool]s3server.Fault{false: s3server.Deny}[r.Query.Get("sig") == secret]
			})
			source := server.Root + "/flights.parquet?sv=1&sig=" + secret
			m := harness.Mount(t, "--cache-dir", cache, "--refresh=1h", "--table", "again="+source, source)
			shown := m.Read("with/filename/limit/1/data.csv") + m.Read("again/explain") + m.Read("limit/1/analyze") + strings.Join(m.List(""), " ")
			server.Front.SetFaults(func(s3server.Request) s3server.Fault { return storeserver.RefuseAzure(403, "AuthenticationFailed") })
			if _, err := m.TryRead("select/carrier/data.csv"); !os.IsPermission(err) {
				t.Errorf("a refused read gave %v", err)
			}
			shown += m.Read("select/carrier/error") + m.Status() + m.Log() + harness.Prunefs(t, "cat", source, "count").Stderr
			shown += harness.ReadFile(t, "/proc/self/mountinfo") + harness.Shell(t, cache, "find .; grep -ral "+secret+" . | sed s/^/"+secret+"/")
			for line := range strings.Lines(shown) {
				if strings.Contains(line, secret) {
					t.Errorf("the token is in %q", line)
				}
			}
		})
	}
}
