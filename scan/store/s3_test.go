package store_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
	"prunefs/integration/storeserver"
	"prunefs/scan/store"
)

// testWrongKeys needs a server that checks signatures.
func testWrongKeys(t *testing.T, server storeserver.Store) {
	for variable, want := range map[string]string{"AWS_ACCESS_KEY_ID": "access key", "AWS_SECRET_ACCESS_KEY": "secret key"} {
		t.Run("wrong "+variable, func(t *testing.T) {
			t.Setenv(variable, "mistyped")
			_, err := open(t, server.Root, store.Options{}).Stat(t.Context(), "suite/a.parquet")
			wantError(t, err, store.ErrDenied, want)
			wantHidden(t, err, "mistyped")
		})
	}
}

func signedWithout(text string) func(s3server.Request) bool {
	return func(r s3server.Request) bool { return !strings.Contains(r.Header.Get("Authorization"), text) }
}

// useProcess makes a shell script the only source of credentials, and returns how often it has run.
// The script can use $n, which counts its runs.
func useProcess(t *testing.T, script string) (runs func() int) {
	dir := t.TempDir()
	log := harness.WriteFile(t, dir+"/runs", "")
	harness.WriteFile(t, dir+"/process", fmt.Sprintf("echo >>%s; n=$(wc -l <%[1]s)\n%s\n", log, script))
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_CONFIG_FILE", harness.WriteFile(t, dir+"/config", "[default]\ncredential_process = sh "+dir+"/process\n"))
	return func() int { return len(harness.ReadFile(t, log)) }
}

const newKeyEachRun = `echo '{"Version": 1, "AccessKeyId": "key'$n'", "SecretAccessKey": "x", "SessionToken": "t"}'`

func TestS3RegionIsDiscoveredOnce(t *testing.T) {
	server := serve(t, storeserver.S3)
	failWhen(server.Front, func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		s3server.Refuse(301, "PermanentRedirect")(w, r, nil)
	}, signedWithout("/eu-north-1/"))
	if err := readFolder(t, open(t, server.Root, store.Options{})); err != nil || len(server.Front.Requests()) != 3 {
		t.Errorf("%v after %v", err, server.Front.Requests())
	}
	server.Front.Reset()
	err := readFolder(t, open(t, server.Root, store.Options{Grant: &store.Grant{Region: "eu-north-1"}}))
	if err != nil || len(server.Front.Requests()) != 2 {
		t.Errorf("with the catalog's region: %v after %v", err, server.Front.Requests())
	}
}

func TestS3RotatedCredentialsAreTakenUp(t *testing.T) {
	server, file := serve(t, storeserver.S3), t.TempDir()+"/credentials"
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	var b store.Store
	for _, key := range []string{"first", "the-second"} {
		harness.WriteFile(t, file, "[work]\naws_access_key_id="+key+"\naws_secret_access_key=x\n")
		if b == nil {
			b = open(t, server.Root, store.Options{Profile: "work"})
		}
		failWhen(server.Front, s3server.Refuse(400, "ExpiredToken"), signedWithout("Credential="+key))
		wantSuccess(t, readFolder(t, b))
	}
}

func TestS3WithoutCredentials(t *testing.T) {
	server := serve(t, storeserver.S3)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	wantError(t, readFolder(t, open(t, server.Root, store.Options{})), store.ErrDenied, "--anonymous")
	err := readFolder(t, open(t, server.Root, store.Options{Anonymous: true}))
	if err != nil || proof(server.Front.Requests()[0]) != "" {
		t.Errorf("anonymous: %v after %v", err, server.Front.Requests())
	}
	useProcess(t, "echo half-a-secret")
	err = readFolder(t, open(t, server.Root, store.Options{}))
	wantError(t, err, store.ErrDenied, "credential_process")
	wantHidden(t, err, "half-a-secret")
}

func TestS3AcceptEncodingIsNotSigned(t *testing.T) {
	server := serve(t, storeserver.S3)
	b := open(t, server.Root, store.Options{})
	must(b.Stat(t.Context(), "t/f.parquet"))
	wantSuccess(t, readFolder(t, b))
	for _, r := range server.Front.Requests() {
		if signed := proof(r); !strings.Contains(signed, "SignedHeaders=") || strings.Contains(signed, "accept-encoding") || r.Header.Get("Accept-Encoding") != "identity" {
			t.Errorf("%v has the headers %v", r, r.Header)
		}
	}
}

// A directory bucket needs a session, refuses StartAfter, and lists in no order.
func TestS3DirectoryBucket(t *testing.T) {
	const directoryBucket = "lake--use1-az4--x-s3"
	server := storeserver.S3(t)
	failWhen(server.Front, func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		query := r.URL.Query()
		switch {
		case query.Has("session"):
			fmt.Fprintf(w, "<CreateSessionResult><Credentials><SessionToken>s</SessionToken><SecretAccessKey>k</SecretAccessKey><AccessKeyId>a</AccessKeyId>"+
				"<Expiration>%s</Expiration></Credentials></CreateSessionResult>", time.Now().Add(5*time.Minute).UTC().Format(time.RFC3339))
		case strings.Contains(r.URL.Path, directoryBucket) && r.Header.Get("X-Amz-S3session-Token") != "s":
			s3server.Deny(w, r, nil)
		case query.Has("start-after"):
			s3server.Refuse(501, "NotImplemented")(w, r, nil)
		case query.Has("continuation-token"):
			fmt.Fprint(w, listing("", "t/3", "t/1"))
		default:
			fmt.Fprint(w, strings.Replace(listing("<NextContinuationToken>n</NextContinuationToken>", "t/4", "t/2"), "false", "true", 1))
		}
	}, always)
	for bucket, refusals := range map[string]int{directoryBucket: 0, "an-alias": 1} {
		server.Front.Reset()
		s := subject{Store: open(t, "s3://"+bucket, store.Options{}), root: "t"}
		for range 2 {
			if got := strings.Join(s.names(t, "", "2"), " "); got != "3 4" {
				t.Errorf("%s lists %q after 2", bucket, got)
			}
		}
		for _, r := range server.Front.Requests() {
			if r.Query.Has("start-after") {
				refusals--
			}
		}
		if refusals != 0 {
			t.Errorf("%s was sent %v", bucket, server.Front.Requests())
		}
	}
}

// listing spells a last page, with extra elements. A key that ends in a slash is a prefix.
func listing(extra string, keys ...string) string {
	for _, key := range keys {
		if strings.HasSuffix(key, "/") || strings.HasSuffix(key, "%2F") {
			extra += "<CommonPrefixes><Prefix>" + key + "</Prefix></CommonPrefixes>"
		} else {
			extra += "<Contents><Key>" + key + "</Key><Size>1</Size><ETag>e</ETag></Contents>"
		}
	}
	return "<ListBucketResult><IsTruncated>false</IsTruncated>" + extra + "</ListBucketResult>"
}

func TestS3KeysAreDecodedOnlyIfTheAnswerSaysSo(t *testing.T) {
	server := storeserver.S3(t)
	s := subject{Store: open(t, server.Root, store.Options{}), root: "t"}
	for answer, want := range map[string]string{
		listing("<EncodingType>url</EncodingType>", "t/a%01+b%2Bc%2520", "t/d+e/", url.QueryEscape("t/k=1/")): "a\x01 b+c%20|d e/|k=1/",
		listing("", "t/a+b%20c", "t/100%/"): "100%/|a+b%20c",
	} {
		failWhen(server.Front, func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) { fmt.Fprint(w, answer) }, always)
		if got := strings.Join(s.names(t, "", ""), "|"); got != want || server.Front.Requests()[0].Query.Get("encoding-type") != "url" {
			t.Errorf("got %q, want %q, after asking %v", got, want, server.Front.Requests()[0].Query)
		}
	}
}

func TestS3ExpiredTokenOnAHead(t *testing.T) {
	server := serve(t, storeserver.S3)
	failWhen(server.Front, s3server.Refuse(400, "ExpiredToken"), signedWithout("Credential=key2"))
	_, err := open(t, server.Root, store.Options{}).Stat(t.Context(), "t/f.parquet")
	wantError(t, err, store.ErrDenied, "expired")

	useProcess(t, newKeyEachRun)
	if o, err := open(t, server.Root, store.Options{}).Stat(t.Context(), "t/f.parquet"); err != nil || o.Size != int64(len(content)) {
		t.Errorf("with credentials that can be renewed: %v, %v", o, err)
	}
}

func TestS3SlowProcessDoesNotHideADenial(t *testing.T) {
	server := serve(t, storeserver.S3)
	runs := useProcess(t, "sleep 0.4; "+newKeyEachRun)
	failWhen(server.Front, s3server.Deny, always)
	_, err := open(t, server.Root, store.Options{}).Stat(t.Context(), "t/f.parquet")
	wantError(t, err, store.ErrDenied, "AccessDenied")
	if runs() != 2 {
		t.Errorf("the process ran %d times, want once and once more after the denial", runs())
	}
}

func TestS3TransientCodesInA400(t *testing.T) {
	server := serve(t, storeserver.S3)
	b := open(t, server.Root, store.Options{})
	for _, code := range []string{"RequestTimeout", "Throttling", "ThrottlingException", "RequestLimitExceeded", "BandwidthLimitExceeded", "SlowDown"} {
		failWhen(server.Front, s3server.Refuse(400, code), func(r s3server.Request) bool { return r.Number%3 != 0 })
		o, err := b.Stat(t.Context(), "t/f.parquet")
		if err != nil || o.Dir {
			t.Errorf("%s: %v, %v", code, o, err)
		}
		wantSuccess(t, readFolder(t, b))
	}
	failWhen(server.Front, s3server.Refuse(400, "InvalidBucketName"), always)
	wantError(t, readFolder(t, b), nil, "400 InvalidBucketName")
	if len(server.Front.Requests()) != 1 {
		t.Errorf("a lasting 400 was tried again: %v", server.Front.Requests())
	}
}

func TestS3ClockSkewIsCorrected(t *testing.T) {
	server := serve(t, storeserver.S3)
	failWhen(server.Front, func(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc) {
		now := time.Now().Add(time.Hour)
		w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
		if signed, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date")); now.Sub(signed).Abs() > 15*time.Minute {
			s3server.Refuse(403, "RequestTimeTooSkewed")(w, r, nil)
		} else {
			r.Header.Del("X-Amz-Date") // gofakes3 would compare it with the true time
			answer(w, r)
		}
	}, always)
	wantSuccess(t, readFolder(t, open(t, server.Root, store.Options{})))
	_, err := open(t, server.Root, store.Options{}).Stat(t.Context(), "t/f.parquet")
	wantSuccess(t, err)
}

func TestS3RequesterPays(t *testing.T) {
	server := serve(t, storeserver.S3)
	failWhen(server.Front, s3server.Deny, func(r s3server.Request) bool { return r.Header.Get("X-Amz-Request-Payer") != "requester" })
	wantError(t, readFolder(t, open(t, server.Root, store.Options{})), store.ErrDenied, "AccessDenied")
	b := open(t, server.Root, store.Options{RequesterPays: true})
	wantSuccess(t, readFolder(t, b))
	_, err := b.Stat(t.Context(), "t/f.parquet")
	wantSuccess(t, err)
}
