package integration

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"prunefs/integration/catalogserver"
	"prunefs/integration/harness"
	"prunefs/integration/icebergtable"
	"prunefs/integration/s3server"
)

type (
	jsonObject    = catalogserver.Object
	icebergTables = map[string]*icebergtable.Table
)

// icebergInBucket returns a table of 27 rows, some of them deleted, in the folder t of a server's bucket.
func icebergInBucket(t *testing.T, server s3server.Target) *icebergtable.Table {
	table := deletedAndPartitioned(t, t.TempDir(), "s3://"+s3server.Bucket+"/t")
	uploadIceberg(t, server, table)
	return table
}

func uploadIceberg(t *testing.T, server s3server.Target, table *icebergtable.Table) {
	if err := s3server.Upload(server, table.Dir, strings.TrimPrefix(table.Location, "s3://"+s3server.Bucket+"/")); err != nil {
		t.Fatal(err)
	}
}

func wantListing(t *testing.T, m *harness.Mounted, path string, names ...string) {
	t.Helper()
	if got := m.List(path); !slices.Equal(got, names) {
		t.Errorf("%q lists %q, want %q", path, got, names)
	}
}

func wantContent(t *testing.T, m *harness.Mounted, path, want string) {
	t.Helper()
	if got := m.Read(path); got != want {
		t.Errorf("%s is %q, want %q", path, got, want)
	}
}

// wantFailure runs a command that must fail, name a cause, and show nothing that is called secret.
func wantFailure(t *testing.T, cause string, args ...string) {
	t.Helper()
	if got := harness.Prunefs(t, args...); got.Code == 0 || !strings.Contains(got.Stderr, cause) || strings.Contains(got.Stderr, "-secret") {
		t.Errorf("prunefs %s: %+v, want a failure that says %q and shows no secret", strings.Join(args, " "), got, cause)
	}
}

func TestRESTCatalog(t *testing.T) {
	bucket := s3server.ForTest(t)
	table := icebergInBucket(t, bucket)
	tables := icebergTables{"bad.local": deletedAndPartitioned(t, t.TempDir(), "")}
	for _, name := range []string{"a.t", "a.x y+z/%", "a.b.c.deep", "a.dropped", "bad.denied", "bad.damaged", "bad.signed", "bad.planned", "bad.masked"} {
		tables[name] = table
	}
	catalog := catalogserver.Start(t, catalogserver.Settings{
		Tables: tables, Warehouse: "s3://main/w", PageSize: 1,
		Intercept: func(w http.ResponseWriter, r *http.Request) bool {
			denied := strings.HasSuffix(r.URL.Path, "/denied")
			if denied {
				catalogserver.Refuse(w, r, http.StatusForbidden, "ForbiddenException")
			}
			return denied
		},
		Extend: func(name string, answer jsonObject) {
			switch name {
			case "bad.damaged":
				answer["metadata"] = jsonObject{"format-version": 2}
			case "bad.signed":
				answer["config"] = jsonObject{"s3.remote-signing-enabled": "true"}
			case "bad.planned":
				answer["config"] = jsonObject{"scan-planning-mode": "server"}
			case "bad.masked":
				answer["read-restrictions"] = jsonObject{"required-row-filter": false}
			}
		},
	})
	flags := []string{"--endpoint", bucket.Endpoint(), "--refresh=0", "--warehouse=s3://main/w", catalog.URL}
	m, pinned := harness.Mount(t, flags...), harness.Mount(t, append(flags, "--pin-snapshot")...)

	wantContent(t, m, "a/b/c/deep/count", "27\n")
	if listings := catalog.Requests("/tables"); slices.ContainsFunc(listings, func(r *http.Request) bool { return r.URL.Query().Has("pageToken") }) {
		t.Error("a path to one table listed a namespace")
	}
	wantListing(t, m, "", "a", "bad")
	wantListing(t, m, "a", "b", "dropped", "t", "x y+z%2F%25")
	wantContent(t, m, "a/x y+z%2F%25/where/id.lt.4/select/id/order/id/data.csv", "id\n2\n3\n")
	wantContent(t, m, "a/t/asof/2026-01-02/count", "30\n")
	wantContent(t, pinned, "a/t/count", "27\n")
	for name, cause := range map[string]string{
		"denied": "ForbiddenException", "damaged": "v3.metadata.json: damaged", "local": "--allow-external",
		"signed": "remote signing", "planned": "scan-planning-mode", "masked": "read-restrictions",
	} {
		wantRefusal(t, m, "bad/"+name+"/count", cause)
	}
	if got := harness.Cat(t, append(flags, "--allow-external", "bad/local/count")...); got != "27\n" {
		t.Errorf("with --allow-external, the local table has %q rows", got)
	}

	catalog.Change(func(s *catalogserver.Settings) {
		table.Commit(table.WriteEqualities(2, 3))
		uploadIceberg(t, bucket, table)
		delete(s.Tables, "a.dropped")
		s.Tables["c.created"] = table
	})
	wantContent(t, m, "a/t/count", "25\n")
	wantContent(t, m, "c/created/count", "25\n")
	wantContent(t, pinned, "a/t/count", "27\n")
	for _, path := range []string{"a/dropped/count", "a/nothing", "nothing", "a/%2E%2E"} {
		if _, err := m.Stat(path); !os.IsNotExist(err) {
			t.Errorf("stat %s: %v", path, err)
		}
	}
	wantFailure(t, "--warehouse", "cat", catalog.URL, "a/t/count")
	wantFailure(t, "must not hold credentials", "cat", strings.Replace(catalog.URL, "//", "//me:my-secret@", 1), "a/t/count")
	if got := harness.Cat(t, "--endpoint", bucket.Endpoint(), "--table=lake="+catalog.URL+"/v1/?warehouse=s3://main/w", "lake/a/t/count"); got != "25\n" {
		t.Errorf("attached by a URL with /v1/ and a warehouse, the table has %q rows", got)
	}
}

func TestLargeCatalogListsWithoutLoading(t *testing.T) {
	const count = 5000
	tables, empty := icebergTables{}, newIceberg(t, t.TempDir(), "s3://lake/empty")
	for i := range count {
		tables[fmt.Sprint("db.t", i)] = empty
	}
	catalog := catalogserver.Start(t, catalogserver.Settings{Tables: tables, PageSize: 1000})
	m := harness.Mount(t, "--refresh=10ms", catalog.URL)
	if lines := harness.Shell(t, m.Dir, "ls -l db | grep -c ^d"); lines != fmt.Sprintln(count) {
		t.Errorf("ls -l shows %s tables", lines)
	}
	// The names that ls asks for by itself, such as "error", are no tables.
	if loads := catalog.Requests("/tables/t"); len(loads) > 0 {
		t.Errorf("listing loaded %d tables", len(loads))
	}
}

func TestCatalogTokens(t *testing.T) {
	tables := icebergTables{"a.t": newIceberg(t, t.TempDir(), "s3://lake/empty")}
	start := func(settings catalogserver.Settings) *catalogserver.Server {
		settings.Tables = tables
		return catalogserver.Start(t, settings)
	}
	bystander := start(catalogserver.Settings{})
	elsewhere := strings.TrimPrefix(bystander.URL, "iceberg+")
	defer func() {
		if seen := bystander.Requests(""); len(seen) > 0 {
			t.Errorf("a server that only a catalog named was sent %v", seen[0].URL)
		}
	}()
	lures := jsonObject{"uri": elsewhere, "oauth2-server-uri": elsewhere + "/v1/oauth/tokens"}

	t.Run("a file is read again when its token is refused", func(t *testing.T) {
		catalog := start(catalogserver.Settings{Token: "first-secret", Overrides: lures})
		wantFailure(t, "PRUNEFS_CATALOG_TOKEN", "cat", catalog.URL, "a/t/count")
		file := harness.WriteFile(t, t.TempDir()+"/token", "wrong-secret")
		wantFailure(t, "access denied", "cat", "--catalog-token-file", file, catalog.URL, "a/t/count")
		harness.WriteFile(t, file, "\ufefffirst-secret \r\n\r\n")
		m := harness.Mount(t, "--refresh=0", "--catalog-token-file", file, catalog.URL)
		harness.WriteFile(t, file, "second-secret")
		catalog.Change(func(s *catalogserver.Settings) { s.Token = "second-secret" })
		wantContent(t, m, "a/t/count", "0\n")
	})
	t.Run("OAuth", func(t *testing.T) {
		catalog := start(catalogserver.Settings{Client: "me:a&b:c-secret", Overrides: lures})
		t.Setenv("PRUNEFS_CATALOG_CREDENTIAL", "me:wrong-secret")
		wantFailure(t, "invalid_client", "cat", catalog.URL, "a/t/count")
		t.Setenv("PRUNEFS_CATALOG_CREDENTIAL", "me:a&b:c-secret")
		m := harness.Mount(t, "--refresh=0", catalog.URL)
		wantContent(t, m, "a/t/count", "0\n")
		catalog.Change(func(s *catalogserver.Settings) { s.Token = "revoked" })
		wantContent(t, m, "a/t/count", "0\n")
		if issued := len(catalog.Requests("/oauth/")); issued != 3 {
			t.Errorf("%d requests for a token, want the wrong one, the first and one renewal", issued)
		}
		issuer, catalog := start(catalogserver.Settings{Client: "me:a&b:c-secret"}), start(catalogserver.Settings{Token: "issued-1"})
		harness.Cat(t, "--catalog-token-url", strings.TrimPrefix(issuer.URL, "iceberg+")+"/v1/oauth/tokens", "--catalog-scope=all", catalog.URL, "a/t/count")
		if scope := issuer.Requests("/oauth/")[0].PostForm.Get("scope"); scope != "all" {
			t.Errorf("the scope was %q", scope)
		}
	})
	t.Run("redirects", func(t *testing.T) {
		catalog := start(catalogserver.Settings{Intercept: func(w http.ResponseWriter, r *http.Request) bool {
			http.Redirect(w, r, elsewhere+strings.TrimPrefix(r.URL.Path, "/api"), http.StatusTemporaryRedirect)
			return true
		}})
		file := harness.WriteFile(t, t.TempDir()+"/secret", "me:my-secret")
		wantFailure(t, "redirect", "cat", "--catalog-token-file", file, catalog.URL, "a/t/count")
		wantFailure(t, "--catalog-token-url", "cat", "--catalog-credential-file", file, catalog.URL, "a/t/count")
	})
	t.Run("two catalogs", func(t *testing.T) {
		one, two := start(catalogserver.Settings{Token: "one-secret"}), start(catalogserver.Settings{Token: "two-secret"})
		t.Setenv("PRUNEFS_CATALOG_TOKEN", "one-secret")
		wantFailure(t, "catalog_token_file", "cat", "--table=one="+one.URL, "--table=two="+two.URL, "one/a/t/count")
		dir := t.TempDir()
		harness.WriteFile(t, dir+"/one", "one-secret")
		harness.WriteFile(t, dir+"/two", "two-secret")
		const section = "[tables.%s]\nsource = %q\ncatalog_token_file = %[1]q\n"
		m := harness.Mount(t, "--config", harness.WriteFile(t, dir+"/c.toml", fmt.Sprintf(section, "one", one.URL)+fmt.Sprintf(section, "two", two.URL)))
		wantContent(t, m, "one/a/t/count", "0\n")
		wantContent(t, m, "two/a/t/count", "0\n")
		if slices.ContainsFunc(two.Requests(""), func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer one-secret" }) {
			t.Error("one catalog was sent the other's token")
		}
		harness.Cat(t, one.URL, "a/t/count")
	})
}

// The bucket ends each vended key in the middle of the scan, once it has served a few requests.
func TestVendedCredentials(t *testing.T) {
	const requestsPerKey = 12
	bucket := s3server.ForTest(t)
	table := icebergInBucket(t, bucket)
	var vended atomic.Int64
	uses := map[string]int{}
	bucket.SetFaults(func(r s3server.Request) s3server.Fault {
		token := r.Header.Get("X-Amz-Security-Token")
		if !strings.Contains(r.Header.Get("Authorization"), "Credential=key-of-"+token+"/") {
			t.Errorf("%v was signed by %q", r, r.Header.Get("Authorization"))
		}
		if uses[token]++; uses[token] > requestsPerKey {
			return s3server.Refuse(http.StatusBadRequest, "ExpiredToken")
		}
		return nil
	})
	keys := func(token string) jsonObject {
		return jsonObject{"s3.access-key-id": "key-of-" + token, "s3.secret-access-key": "vended-secret", "s3.session-token": token}
	}
	catalog := catalogserver.Start(t, catalogserver.Settings{
		Tables: icebergTables{"a.t": table}, Overrides: jsonObject{"s3.endpoint": bucket.Endpoint()},
		Extend: func(_ string, answer jsonObject) {
			wrong, right := keys("wrong"), keys(fmt.Sprint("token", vended.Add(1)))
			wrong["s3.access-key-id"] = "not-for-this-table"
			right["s3.session-token-expires-at-ms"] = fmt.Sprint(time.Now().Add(time.Hour).UnixMilli())
			answer["config"], answer["storage-credentials"] = wrong, []jsonObject{
				{"prefix": "s3://", "config": wrong}, {"prefix": "s3a://lake/t/", "config": right}, {"prefix": "s3://lake/t/other", "config": wrong},
			}
		},
	})
	m := harness.Mount(t, "--refresh=1h", "--cache-size=64MiB", "--cache-dir", t.TempDir(), catalog.URL)
	wantContent(t, m, "a/t/agg/sum.id/data.csv", "sum_id\n429\n")
	if vended.Load() < 2 {
		t.Errorf("the key was not renewed in %d requests", len(bucket.Requests()))
	}
	if shown := m.Log() + m.Status() + m.Read("a/t/explain"); strings.Contains(shown, "-secret") || strings.Contains(shown, "token1") {
		t.Errorf("vended credentials are shown:\n%s", shown)
	}
}

func TestOwnKeysStayFromACatalogsEndpoint(t *testing.T) {
	own, chosen := s3server.ForTest(t), s3server.ForTest(t)
	table := icebergInBucket(t, own)
	uploadIceberg(t, chosen, table)
	catalog := catalogserver.Start(t, catalogserver.Settings{
		Tables: icebergTables{"a.t": table},
		Extend: func(_ string, answer jsonObject) { answer["config"] = jsonObject{"s3.endpoint": chosen.Endpoint()} },
	})
	isSigned := func(r s3server.Request) bool { return r.Header.Get("Authorization") != "" }
	harness.Cat(t, "--cache-dir", t.TempDir(), "--endpoint", own.Endpoint(), catalog.URL, "a/t/count")
	if len(chosen.Requests()) > 0 || !slices.ContainsFunc(own.Requests(), isSigned) {
		t.Error("the catalog's endpoint won over the user's")
	}
	harness.Cat(t, "--cache-dir", t.TempDir(), catalog.URL, "a/t/count")
	if requests := chosen.Requests(); len(requests) == 0 || slices.ContainsFunc(requests, isSigned) {
		t.Errorf("the catalog's endpoint got %d requests, and none may be signed", len(requests))
	}
}

// A catalog that fails now and then is waited out, and one whose answers are wrong is refused.
func TestUnreliableCatalog(t *testing.T) {
	var requests int
	catalog := catalogserver.Start(t, catalogserver.Settings{
		Tables: icebergTables{"a.t": newIceberg(t, t.TempDir(), "s3://lake/empty"), "circle.t": nil, "html.t": nil},
		Intercept: func(w http.ResponseWriter, r *http.Request) bool {
			switch requests++; {
			case requests%4 == 1:
				catalogserver.Refuse(w, r, http.StatusServiceUnavailable, "SlowDownException")
			case strings.HasSuffix(r.URL.Path, "circle/tables"):
				fmt.Fprint(w, `{"identifiers": [], "next-page-token": "again"}`)
			case strings.HasSuffix(r.URL.Path, "html/tables"):
				fmt.Fprint(w, "<html>Sign in</html>")
			default:
				return false
			}
			return true
		},
	})
	m := harness.Mount(t, catalog.URL)
	wantContent(t, m, "a/t/count", "0\n")
	for namespace, cause := range map[string]string{"circle": "circle", "html": "not that of an Iceberg REST catalog"} {
		if message := m.Read(namespace + "/error"); !strings.Contains(message, cause) {
			t.Errorf("the error of %s: %s", namespace, message)
		}
	}
}

// SeaweedFS demands signatures, ignores the parent of a listing, has a.b without a, and
// answers 500 to a name that it dislikes.
func TestRESTCatalogOfSeaweedFS(t *testing.T) {
	server := s3server.StartSeaweed(t)
	post := func(action, url string, input jsonObject) {
		if err := postSigned(t, "s3tables", action, url, input); err != nil {
			t.Fatal(err)
		}
	}
	table := newIceberg(t, t.TempDir(), "s3://"+s3server.Bucket+"/t")
	var metadata jsonObject
	table.Edit = func(written jsonObject) { metadata = written }
	files := table.WriteData(numberedRows(0, 4)...)
	table.Commit(files...)
	table.Commit(table.WritePositions(files[0], 2))
	uploadIceberg(t, server, table)

	namespaces := server.Catalog + "/v1/tables/namespaces"
	post("S3Tables.CreateTableBucket", server.Endpoint()+"/", jsonObject{"name": "tables"})
	post("", namespaces, jsonObject{"namespace": []string{"a", "b"}})
	post("", namespaces, jsonObject{"namespace": []string{"c"}})
	post("", namespaces+"/c/tables", jsonObject{"name": "t", "schema": metadata["schemas"].([]any)[0]})
	m := harness.Mount(t, "--refresh=0", "--endpoint", server.Endpoint(), "--catalog-sigv4=s3tables", "iceberg+"+server.Catalog+"?prefix=tables")
	wantListing(t, m, "a/b")
	wantListing(t, m, "a", "b")
	wantListing(t, m, "", "a", "c")
	wantListing(t, m, "c", "t")
	wantContent(t, m, "c/t/data.csv", "id,ts,name,value\n")
	for i, want := range []string{"0 1 2 3", "0 1 3"} {
		snapshot := metadata["snapshots"].([]jsonObject)[i]
		snapshot["timestamp-ms"] = time.Now().UnixMilli()
		post("", namespaces+"/c/tables/t", jsonObject{"requirements": []any{}, "updates": []jsonObject{
			{"action": "add-snapshot", "snapshot": snapshot},
			{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": snapshot["snapshot-id"]},
		}})
		if got := idsIn(m, "c/t"); got != want {
			t.Errorf("after commit %d the ids are %s", i+1, got)
		}
	}
	if _, err := m.Stat("c/.git"); !os.IsNotExist(err) {
		t.Errorf("stat c/.git: %v", err)
	}
}
