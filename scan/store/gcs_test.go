package store_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"testing"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
	"prunefs/integration/storeserver"
	"prunefs/scan/store"
)

func TestGCSDefaultCredentials(t *testing.T) {
	server := serve(t, storeserver.GCS)
	var issued, valid atomic.Int64
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if valid.Load() < 0 {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error": "invalid_grant", "error_description": %q}`, r.FormValue("refresh_token"))
			return
		}
		fmt.Fprintf(w, `{"access_token": "token%d", "token_type": "Bearer", "expires_in": 3600}`, issued.Add(1))
	}))
	defer tokens.Close()
	t.Setenv("GOOGLE_CLOUD_PROJECT", "")
	t.Setenv("GOOGLE_CLOUD_QUOTA_PROJECT", "")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", harness.WriteFile(t, t.TempDir()+"/adc.json", fmt.Sprintf(
		`{"type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "precious", "token_uri": %q, "quota_project_id": "payer"}`, tokens.URL)))
	failWhen(server.Front, storeserver.RefuseGCS(401, "authError", "Invalid Credentials"), func(r s3server.Request) bool {
		return proof(r) != "Bearer token"+strconv.FormatInt(valid.Load(), 10)
	})
	b := open(t, server.Root, store.Options{RequesterPays: true})
	for range 2 {
		valid.Add(1)
		wantSuccess(t, readFolder(t, b))
	}
	if requests := server.Front.Requests(); requests[len(requests)-1].Query.Get("userProject") != "payer" {
		t.Errorf("no project was billed: %v", requests[len(requests)-1].Query)
	}
	valid.Store(-1)
	err := readFolder(t, b)
	wantError(t, err, store.ErrDenied, "invalid_grant")
	wantHidden(t, err, "precious", "token2")
	wantError(t, readFolder(t, open(t, server.Root, store.Options{Anonymous: true})), store.ErrDenied, "leave out --anonymous")
}

func TestGCSRefusals(t *testing.T) {
	server := serve(t, storeserver.GCS)
	b := open(t, server.Root, store.Options{})
	failWhen(server.Front, storeserver.RefuseGCS(403, "rateLimitExceeded", ""), func(r s3server.Request) bool { return r.Number%2 == 1 })
	wantSuccess(t, readFolder(t, b))
	failWhen(server.Front, storeserver.RefuseGCS(400, "required", "Bucket is a requester pays bucket but no user project provided."), always)
	wantError(t, readFolder(t, b), store.ErrDenied, "--requester-pays")
	failWhen(server.Front, func(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc) {
		w.Header().Set("X-Goog-Stored-Content-Encoding", "gzip")
		answer(w, r)
	}, always)
	wantError(t, readFolder(t, b), nil, "Content-Encoding: gzip")
}
