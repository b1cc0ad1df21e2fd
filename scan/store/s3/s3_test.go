package s3

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
	"prunefs/scan/store"
)

var content = bytes.Repeat([]byte("0123456789abcdefghijklmnopqrstuvwxyz."), 300)

// serve starts a server that holds content as t/f.parquet.
func serve(t *testing.T) *s3server.Server {
	server := s3server.ForTest(t)
	if err := server.Put("t/f.parquet", content); err != nil {
		t.Fatal(err)
	}
	return server
}

// connect returns a bucket that waits little between attempts.
func connect(t *testing.T, server *s3server.Server, options Options, name string) store.Store {
	t.Helper()
	options.Endpoint = server.Endpoint()
	client, err := New(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	client.patience.firstWait, client.patience.maxWait = time.Millisecond, time.Millisecond
	client.patience.stall, client.patience.firstContact = time.Second, time.Second
	b, err := client.Bucket(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// readFolder lists t and reads its one file.
func readFolder(t *testing.T, b store.Store) error {
	t.Helper()
	listed, err := b.List(t.Context(), "t", "")
	if err != nil {
		return err
	}
	if len(listed) != 1 {
		t.Fatalf("listed %v", listed)
	}
	data, err := store.ReadAll(t.Context(), listed[0])
	if err == nil && !bytes.Equal(data, content) {
		t.Fatal("read the wrong bytes")
	}
	return err
}

func failWhen(server *s3server.Server, fault s3server.Fault, when func(s3server.Request) bool) {
	server.Reset()
	server.SetFaults(func(r s3server.Request) s3server.Fault {
		if when(r) {
			return fault
		}
		return nil
	})
}

func always(s3server.Request) bool { return true }

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}

func TestPassingFaultsAreRetried(t *testing.T) {
	server := serve(t)
	b := connect(t, server, Options{}, s3server.Bucket)
	// A server that stalls before it has ever answered is taken for a wrong endpoint.
	if err := readFolder(t, b); err != nil {
		t.Fatal(err)
	}
	for name, fault := range map[string]s3server.Fault{
		"throttle": s3server.Throttle, "429": s3server.Refuse(429, "TooManyRequests"), "crash": s3server.Crash,
		"hangup": s3server.Hangup, "cut": s3server.Cut, "stall": s3server.Stall,
	} {
		failWhen(server, fault, func(r s3server.Request) bool { return r.Number%2 == 1 })
		if err := readFolder(t, b); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestCutBodiesResumeForAsLongAsTheyAdvance(t *testing.T) {
	server := serve(t)
	failWhen(server, s3server.Cut, func(r s3server.Request) bool { return !r.List && r.Number < 14 })
	if err := readFolder(t, connect(t, server, Options{}, s3server.Bucket)); err != nil || server.Bytes() != int64(len(content)) {
		t.Errorf("%d bytes were sent for %d: %v", server.Bytes(), len(content), err)
	}
}

func TestOutageFailsAndPasses(t *testing.T) {
	server := serve(t)
	b := connect(t, server, Options{}, s3server.Bucket)
	// The SDK's own retry quota would be spent long before the last round.
	for range 15 {
		failWhen(server, s3server.Throttle, always)
		wantError(t, readFolder(t, b), store.ErrUnavailable, "503 SlowDown")
	}
	failWhen(server, s3server.Throttle, func(r s3server.Request) bool { return r.Number < defaultPatience.attempts })
	if err := readFolder(t, b); err != nil {
		t.Error(err)
	}
}

func TestFirstContactSaysWhatIsWrong(t *testing.T) {
	server := serve(t)
	t.Setenv("AWS_SESSION_TOKEN", "test-session-token")
	stat := func(name, path string) error {
		_, err := connect(t, server, Options{}, name).Stat(t.Context(), path)
		for _, secret := range []string{s3server.AccessKey, s3server.SecretKey, "test-session-token"} {
			if strings.Contains(fmt.Sprint(err), secret) {
				t.Errorf("a secret is in %q", err)
			}
		}
		return err
	}
	for _, path := range []string{"", "t", "t/f.parquet"} {
		server.SetFaults(nil)
		wantError(t, stat("absent", path), nil, `no such bucket "absent"`)
		failWhen(server, s3server.Refuse(403, "SignatureDoesNotMatch"), always)
		wantError(t, stat(s3server.Bucket, path), store.ErrDenied, "wrong credentials")
	}
	failWhen(server, func(http.ResponseWriter, *http.Request, http.HandlerFunc) {}, always)
	wantError(t, stat(s3server.Bucket, ""), nil, "did not answer with an S3 listing")
	failWhen(server, s3server.Silence, always)
	wantError(t, stat(s3server.Bucket, "t"), store.ErrUnavailable, server.Endpoint()+": no answer in time")
	failWhen(server, s3server.Hangup, always)
	wantError(t, stat(s3server.Bucket, "t"), store.ErrUnavailable, "cannot reach the endpoint")
}

func TestCarelessServersAreCaught(t *testing.T) {
	server := serve(t)
	b := connect(t, server, Options{}, s3server.Bucket)
	o, _ := b.Stat(t.Context(), "t/f.parquet")
	r, _ := b.Open(t.Context(), o)
	failWhen(server, s3server.Ignore("Range"), always)
	wantError(t, r.ReadAt(t.Context(), make([]byte, 5), 10), nil, "does not honour ranged reads")
	failWhen(server, s3server.Ignore("If-Match"), always)
	if err := server.Put(o.Path, bytes.ToUpper(content)); err != nil {
		t.Fatal(err)
	}
	wantError(t, r.ReadAt(t.Context(), make([]byte, 5), 10), store.ErrChanged, o.URL())
}

func signedWithout(text string) func(s3server.Request) bool {
	return func(r s3server.Request) bool { return !strings.Contains(r.Header.Get("Authorization"), text) }
}

func TestRegionIsDiscoveredOnce(t *testing.T) {
	server := serve(t)
	failWhen(server, func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		s3server.Refuse(301, "PermanentRedirect")(w, r, nil)
	}, signedWithout("/eu-north-1/"))
	if err := readFolder(t, connect(t, server, Options{}, s3server.Bucket)); err != nil || len(server.Requests()) != 3 {
		t.Errorf("%v after %v", err, server.Requests())
	}
}

func TestRotatedCredentialsAreTakenUp(t *testing.T) {
	server, file := serve(t), t.TempDir()+"/credentials"
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	var b store.Store
	for _, key := range []string{"first", "the-second"} {
		harness.WriteFile(t, file, "[work]\naws_access_key_id="+key+"\naws_secret_access_key=x\n")
		if b == nil {
			b = connect(t, server, Options{Profile: "work"}, s3server.Bucket)
		}
		failWhen(server, s3server.Refuse(400, "ExpiredToken"), signedWithout("Credential="+key))
		if err := readFolder(t, b); err != nil {
			t.Errorf("with the %s key: %v", key, err)
		}
	}
}

func TestWithoutCredentials(t *testing.T) {
	server := serve(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	wantError(t, readFolder(t, connect(t, server, Options{}, s3server.Bucket)), store.ErrDenied, "--anonymous")
	err := readFolder(t, connect(t, server, Options{Anonymous: true}, s3server.Bucket))
	if err != nil || server.Requests()[0].Header.Get("Authorization") != "" {
		t.Errorf("anonymous: %v after %v", err, server.Requests())
	}
	t.Setenv("AWS_CONFIG_FILE", harness.WriteFile(t, t.TempDir()+"/config", "[default]\ncredential_process = echo half-a-secret\n"))
	err = readFolder(t, connect(t, server, Options{}, s3server.Bucket))
	if wantError(t, err, store.ErrDenied, "credential_process"); strings.Contains(fmt.Sprint(err), "half-a-secret") {
		t.Errorf("the process's output is in %q", err)
	}
}

func TestDiskCacheOutlivesTheClient(t *testing.T) {
	server, options := serve(t), Options{CacheDir: t.TempDir(), CacheSize: 1 << 20}
	for _, want := range []int{len(content), 0} {
		server.Reset()
		if err := readFolder(t, connect(t, server, options, s3server.Bucket)); err != nil || server.Bytes() != int64(want) {
			t.Errorf("fetched %d bytes, want %d: %v", server.Bytes(), want, err)
		}
	}
	b := connect(t, server, options, s3server.Bucket)
	if err := os.RemoveAll(options.CacheDir); err != nil {
		t.Fatal(err)
	}
	harness.WriteFile(t, options.CacheDir, "a file where the cache was")
	if err := readFolder(t, b); err != nil {
		t.Errorf("with a cache that cannot be written: %v", err)
	}
}

func TestSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"s3://b": "b ", "S3://b/p q/": "b p q", "s3a://b/a%20b": "b a%20b", "dir/s3://b": "local",
		"s3://": "bucket's name", "abfss://c@a.dfs.core.windows.net/p": "Azure", "https://a.blob.core.windows.net/c": "Azure",
		"gs://b/p": "--endpoint", "s3://key:secret@b/p": "only a bucket", "hdfs://n/p": "hdfs://",
	} {
		bucket, key, remote, err := ParseURL(text)
		if err != nil {
			wantError(t, err, nil, want)
		} else if got := map[bool]string{true: bucket + " " + key, false: "local"}[remote]; got != want {
			t.Errorf("%s is %q, want %q", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"localhost:9000": "http://localhost:9000", "s3.example.com/": "https://s3.example.com",
		"ftp://example.com": "", "http://key:secret@example.com": "", "http://": "",
	} {
		if got, err := ParseEndpoint(text); got != want || (err != nil) != (want == "") {
			t.Errorf("%s is %q, %v", text, got, err)
		}
	}
}
