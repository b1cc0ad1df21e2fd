package store_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
	"prunefs/integration/storeserver"
	"prunefs/scan/store"
)

var content = bytes.Repeat([]byte("0123456789abcdefghijklmnopqrstuvwxyz."), 300)

// serve starts a server that holds content as t/f.parquet.
func serve(t *testing.T, start func(testing.TB) storeserver.Store) storeserver.Store {
	server := start(t)
	if err := server.Put("t/f.parquet", content); err != nil {
		t.Fatal(err)
	}
	return server
}

// open returns a bucket as a new mount would have it.
func open(t *testing.T, root string, options store.Options) store.Store {
	return must(newRegistry(store.Config{}).Resolve(t.Context(), root, options)).Store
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
	return readContent(t, listed[0])
}

func readContent(t *testing.T, o store.Object) error {
	t.Helper()
	data, err := store.ReadAll(t.Context(), o)
	if err == nil && !bytes.Equal(data, content) {
		t.Fatal("read the wrong bytes")
	}
	return err
}

func wantSuccess(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func wantHidden(t *testing.T, text any, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(fmt.Sprint(text), secret) {
			t.Errorf("%q is in %q", secret, text)
		}
	}
}

// eachCloud runs a test on a server of each kind that takes credentials.
func eachCloud(t *testing.T, test func(*testing.T, storeserver.Store)) {
	for name, start := range map[string]func(testing.TB) storeserver.Store{"S3": storeserver.S3, "GCS": storeserver.GCS, "Azure": storeserver.ADLS} {
		t.Run(name, func(t *testing.T) { test(t, serve(t, start)) })
	}
}

// proof returns all that a request says of who sent it.
func proof(r s3server.Request) string {
	return r.Header.Get("Authorization") + r.Header.Get("X-Amz-Security-Token") + r.Query.Get("sig")
}

// vend makes credentials of any cloud that put a word into proof.
func vend(server storeserver.Store, word string) store.Credentials {
	if strings.HasPrefix(server.Root, "abfss") {
		return store.Credentials{SAS: "sp=rl&sig=" + word}
	}
	return store.Credentials{AccessKeyID: word, SecretAccessKey: "x", SessionToken: word, BearerToken: word}
}

// grantedEndpoint is how a catalog would name the server.
func grantedEndpoint(server storeserver.Store) string {
	if strings.HasPrefix(server.Root, "abfss") {
		return server.Endpoint() + "/" + storeserver.AzureAccount
	}
	return server.Endpoint()
}

func TestStalledRequestsAreRetried(t *testing.T) {
	server, policy := serve(t, storeserver.S3), store.DefaultRetryPolicy()
	policy.Stall = 500 * time.Millisecond
	b := must(newRegistry(store.Config{Retry: policy}).Resolve(t.Context(), server.Root, store.Options{})).Store
	wantSuccess(t, readFolder(t, b)) // silence before the first answer is taken for a wrong endpoint
	failWhen(server.Front, s3server.Stall, func(r s3server.Request) bool { return r.Number == 1 || r.Number == 3 })
	wantSuccess(t, readFolder(t, b))
}

func TestSilentEndpointIsNamed(t *testing.T) {
	server, policy := serve(t, storeserver.S3), store.DefaultRetryPolicy()
	policy.FirstContact = 200 * time.Millisecond
	failWhen(server.Front, s3server.Silence, always)
	b := must(newRegistry(store.Config{Retry: policy}).Resolve(t.Context(), server.Root, store.Options{})).Store
	wantError(t, readFolder(t, b), store.ErrUnavailable, server.Endpoint()+": no answer in time")
}

func TestCutBodiesResumeForAsLongAsTheyAdvance(t *testing.T) {
	eachCloud(t, func(t *testing.T, server storeserver.Store) {
		failWhen(server.Front, s3server.Cut, func(r s3server.Request) bool { return !r.List && r.Number < 14 })
		if err := readFolder(t, open(t, server.Root, store.Options{})); err != nil || server.Front.Bytes() != int64(len(content)) {
			t.Errorf("%d bytes were sent for %d: %v", server.Front.Bytes(), len(content), err)
		}
	})
}

func TestOutageFailsAndPasses(t *testing.T) {
	server := serve(t, storeserver.S3)
	b := open(t, server.Root, store.Options{})
	// The SDK's own retry quota would be spent long before the last round.
	for range 15 {
		failWhen(server.Front, s3server.Throttle, always)
		wantError(t, readFolder(t, b), store.ErrUnavailable, "503 SlowDown")
	}
	failWhen(server.Front, s3server.Throttle, func(r s3server.Request) bool { return r.Number < store.DefaultRetryPolicy().Attempts })
	wantSuccess(t, readFolder(t, b))
}

func TestRetryAfterIsHonoured(t *testing.T) {
	server := serve(t, storeserver.GCS)
	failWhen(server.Front, func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Retry-After", "9")
		w.WriteHeader(http.StatusTooManyRequests)
	}, always)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := open(t, server.Root, store.Options{}).List(ctx, "t", ""); err == nil || len(server.Front.Requests()) > 1 {
		t.Errorf("got %v after %v", err, server.Front.Requests())
	}
}

func TestFirstContactSaysWhatIsWrong(t *testing.T) {
	eachCloud(t, func(t *testing.T, server storeserver.Store) {
		t.Setenv("AWS_SESSION_TOKEN", "test-session-token")
		stat := func(root, path string) error {
			_, err := open(t, root, store.Options{}).Stat(t.Context(), path)
			wantHidden(t, err, s3server.AccessKey, s3server.SecretKey, "test-session-token", storeserver.AzureKey, "SharedKey")
			return err
		}
		for _, path := range []string{"", "t", "t/f.parquet"} {
			server.Front.SetFaults(nil)
			wantError(t, stat(strings.Replace(server.Root, s3server.Bucket, "absent", 1), path), nil, "no such bucket")
			failWhen(server.Front, s3server.Refuse(403, "SignatureDoesNotMatch"), always)
			wantError(t, stat(server.Root, path), store.ErrDenied, "credentials")
		}
		for _, page := range []string{"", "{}", "<html><body>Welcome</body></html>"} {
			failWhen(server.Front, func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { fmt.Fprint(w, page) }, always)
			wantError(t, stat(server.Root, ""), nil, "not that of this kind of store")
		}
		failWhen(server.Front, func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) { http.NotFound(w, r) }, always)
		for _, path := range []string{"", "t", "t/f.parquet"} {
			wantError(t, stat(server.Root, path), nil, server.Endpoint())
		}
		failWhen(server.Front, s3server.Hangup, always)
		wantError(t, stat(server.Root, "t"), store.ErrUnavailable, "cannot reach the endpoint")
	})
}

func TestIgnoredRangeIsCaught(t *testing.T) {
	eachCloud(t, func(t *testing.T, server storeserver.Store) {
		o := must(open(t, server.Root, store.Options{}).Stat(t.Context(), "t/f.parquet"))
		failWhen(server.Front, func(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc) {
			r.Header.Del("X-Ms-Range")
			s3server.Ignore("Range")(w, r, answer)
		}, always)
		_, err := readsAs(t, o, 10)
		wantError(t, err, nil, "does not honour ranged reads")
	})
}

func TestVendedCredentialsAreRenewed(t *testing.T) {
	eachCloud(t, func(t *testing.T, server storeserver.Store) {
		var valid, loads atomic.Int64
		word := func() string { return "vended" + strconv.FormatInt(valid.Load(), 10) }
		credentials := store.NewCredentialCache(func(context.Context) (store.Credentials, error) {
			loads.Add(1)
			return vend(server, word()), nil
		})
		b := open(t, server.Root, store.Options{Grant: &store.Grant{Endpoint: grantedEndpoint(server), Credentials: credentials}})
		failWhen(server.Front, s3server.Refuse(403, "ExpiredToken"), func(r s3server.Request) bool { return !strings.Contains(proof(r), word()) })
		o := must(b.Stat(t.Context(), "t/f.parquet"))
		for range 3 {
			valid.Add(1)
			var readers sync.WaitGroup
			for range 8 {
				readers.Go(func() { wantSuccess(t, readContent(t, o)) })
			}
			readers.Wait()
		}
		if loads.Load() != 4 {
			t.Errorf("the catalog was asked %d times for 4 sets of credentials", loads.Load())
		}
		for _, r := range server.Front.Requests() {
			wantHidden(t, proof(r), s3server.AccessKey, "SharedKey")
		}
	})
}

func TestOwnCredentialsStayAwayFromACatalogsEndpoint(t *testing.T) {
	eachCloud(t, func(t *testing.T, server storeserver.Store) {
		chosen := s3server.StartOther(s3server.Protocol{Describe: func(*http.Request) (string, bool) { return "", false }, Answer: http.NotFound})
		defer chosen.Close()
		wantSuccess(t, readFolder(t, open(t, server.Root, store.Options{Grant: &store.Grant{Endpoint: chosen.Endpoint()}})))
		if len(chosen.Requests()) > 0 {
			t.Error("the catalog's endpoint won over the user's")
		}

		t.Setenv("AWS_ENDPOINT_URL", "")
		t.Setenv("STORAGE_EMULATOR_HOST", "")
		t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", os.DevNull)
		t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "")
		t.Setenv("AZURE_STORAGE_KEY", storeserver.AzureKey)
		server.Front.Reset()
		b := open(t, server.Root, store.Options{Grant: &store.Grant{Endpoint: grantedEndpoint(server)}})
		wantSuccess(t, readFolder(t, b))
		for _, r := range server.Front.Requests() {
			if proof(r) != "" {
				t.Errorf("%v carried %q", r, proof(r))
			}
		}
		failWhen(server.Front, s3server.Deny, always)
		wantError(t, readFolder(t, b), store.ErrDenied, "the catalog chose this endpoint")
	})
}

func TestCredentialsDoNotFollowARedirect(t *testing.T) {
	eachCloud(t, func(t *testing.T, server storeserver.Store) {
		other := s3server.StartOther(s3server.Protocol{
			Describe: func(*http.Request) (string, bool) { return "", false },
			Answer:   func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) },
		})
		defer other.Close()
		failWhen(server.Front, func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
			http.Redirect(w, r, other.Endpoint()+"/elsewhere", http.StatusTemporaryRedirect)
		}, always)
		credentials := store.NewCredentialCache(func(context.Context) (store.Credentials, error) { return vend(server, "precious"), nil })
		for _, options := range []store.Options{{}, {Grant: &store.Grant{Credentials: credentials}}} {
			wantError(t, readFolder(t, open(t, server.Root, options)), store.ErrDenied, "")
		}
		if len(other.Requests()) == 0 {
			t.Error("the redirect was not followed")
		}
		for _, r := range other.Requests() {
			wantHidden(t, fmt.Sprint(r.Header, r.Query), "precious", "Authorization", "Referer")
		}
	})
}

func TestOneNameAtTwoEndpoints(t *testing.T) {
	registry := newRegistry(store.Config{CacheDir: t.TempDir(), CacheSize: 1 << 20})
	identities := map[string]bool{}
	for _, want := range []string{"one", "two"} {
		server := storeserver.S3(t)
		wantSuccess(t, server.Put("f", []byte(want)))
		o := must(registry.Resolve(t.Context(), server.Root+"/f", store.Options{Endpoint: server.Endpoint()}))
		o.Size = 3 // as a table's log names it
		if got, err := readsAs(t, o, 0); got != want {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
		identities[o.Identity()], identities[o.Key()] = true, true
	}
	if len(identities) != 4 {
		t.Errorf("the two files share a cache key: %v", identities)
	}
}

func TestDiskCacheOutlivesTheMount(t *testing.T) {
	eachCloud(t, func(t *testing.T, server storeserver.Store) {
		config := store.Config{CacheDir: t.TempDir(), CacheSize: 1 << 20}
		var b store.Store
		for _, want := range []int{len(content), 0} {
			server.Front.Reset()
			b = must(newRegistry(config).Resolve(t.Context(), server.Root, store.Options{})).Store
			if err := readFolder(t, b); err != nil || server.Front.Bytes() != int64(want) {
				t.Errorf("fetched %d bytes, want %d: %v", server.Front.Bytes(), want, err)
			}
		}
		wantSuccess(t, os.RemoveAll(config.CacheDir))
		harness.WriteFile(t, config.CacheDir, "a file where the cache was")
		wantSuccess(t, readFolder(t, b))
	})
}

func TestHangingBucketHoldsUpNoOther(t *testing.T) {
	server, policy := serve(t, storeserver.S3), store.DefaultRetryPolicy()
	policy.Stall, policy.FirstContact = time.Hour, time.Hour
	registry := newRegistry(store.Config{Retry: policy})
	// As if other buckets that hang had taken all the connections that are shared.
	for range cap(registry.Connections()) {
		registry.Connections() <- struct{}{}
	}
	failWhen(server.Front, s3server.Silence, func(r s3server.Request) bool { return r.Key == "hangs/" })
	hanging := must(registry.Resolve(t.Context(), "s3://other", store.Options{})).Store
	ctx, cancel := context.WithCancel(t.Context())
	var stuck sync.WaitGroup
	defer stuck.Wait()
	defer cancel()
	for range 150 {
		stuck.Go(func() { _, _ = hanging.List(ctx, "hangs", "") })
	}
	harness.Eventually(t, "a request hangs", func() bool { return len(server.Front.Requests()) > 0 })
	_, err := harness.Within(t, "reading another bucket", func() (bool, error) {
		return true, readFolder(t, must(registry.Resolve(t.Context(), server.Root, store.Options{})).Store)
	})
	wantSuccess(t, err)
}
