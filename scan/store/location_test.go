package store_test

import (
	"testing"

	"prunefs/integration/s3server"
	"prunefs/scan/store"
)

func TestSpellings(t *testing.T) {
	s3server.Setenv(t)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "")
	t.Setenv("AZURE_STORAGE_ACCOUNT", "acct")
	const adls = "abfss://c@acct.dfs.core.windows.net/p"
	registry := newRegistry(store.Config{})
	for text, want := range map[string]string{
		"s3://b": "s3://b", "S3://b/p q/": "s3://b/p q", "s3a://b/a%20b": "s3://b/a%20b", "/dir/s3://b": "/dir/s3:/b",
		"gcs://b/p/": "gs://b/p", "azure://c/p?.pq": "az://c/p?.pq", "az://c/p?sv=1&sig=x": "az://c/p",
		adls: adls, "wasbs://c@acct.blob.core.windows.net/p": adls, "az://acct.blob.core.windows.net/c/p": adls, "abfs://c@acct/p": adls,
		"HTTPS://u:p@host:1/a%20b.pq?q#f": "https://host:1/a b.pq",
	} {
		if o, err := registry.Resolve(t.Context(), text, store.Options{}); err != nil || o.URL() != want {
			t.Errorf("%s is %v, %v, want %s", text, o, err, want)
		}
	}
	for text, want := range map[string]string{
		"s3://": "bucket's name", "s3://key:precious@b/p": "only a bucket", "gs://key:precious@b": "gs://BUCKET", "az://?sig=precious": "az://CONTAINER",
		"hdfs://n/p": "s3://", "adl://a.azuredatalakestore.net/p": "abfss://", "https://host/100%.pq?precious": "%25",
	} {
		_, err := registry.Resolve(t.Context(), text, store.Options{})
		wantError(t, err, nil, want)
		wantHidden(t, err, "precious")
	}
	_, err := registry.Resolve(t.Context(), "/local", store.Options{Endpoint: "ftp://host"})
	wantError(t, err, nil, "not a URL like")
}

func TestParseEndpoint(t *testing.T) {
	for text, want := range map[string]string{
		"localhost:9000": "http://localhost:9000", "s3.example.com/": "https://s3.example.com",
		"ftp://example.com": "", "http://key:secret@example.com": "", "http://": "",
		"[::1]:9000": "http://[::1]:9000", "HTTP://my_minio:9000/s3/": "http://my_minio:9000/s3", "10.0.0.1": "https://10.0.0.1",
		"http:/localhost:9000": "", "http//localhost": "", "https:example.com": "", "http://http://localhost": "", "localhost;9000": "",
		"localhost:": "", "localhost:0": "", "localhost:90000": "", "9000": "", "127.0.0:9000": "", "not a url": "", "example..com": "",
		"'http://localhost'": "", "http://localhost/#/browser": "", "http://localhost?a=b": "", "s3://lake": "", "./lake": "",
	} {
		if got, err := store.ParseEndpoint(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%s is %q, %v", text, got, err)
		}
	}
}

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"/a?sig=b": "", "s3://b/part-?.pq": "", "s3://b/k=a:b@c": "", "abfss://c@a.dfs.core.windows.net/p": "", "https://h:1/@scope/f": "",
		"az://c/p?sv=1&sig=x": "az://c/p", "s3://key:se/cret@b/p": "s3://b/p", "https://token@h/f?x=y": "https://h/f",
		"iceberg+https://u:p@h/c?k=v": "iceberg+https://h/c",
	} {
		if want == "" {
			want = text
		}
		if got := store.Redact(text); got != want {
			t.Errorf("%s is shown as %s, want %s", text, got, want)
		}
	}
}
