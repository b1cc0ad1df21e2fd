package gcs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

const (
	objectFields = "name,size,generation,updated"
	// maxAnswer is far above a page of 1,000 names of 1,024 bytes.
	maxAnswer = 32 << 20
)

// service is one bucket as a remote.Service and remote.Lister.
type service struct {
	client   *remote.Client
	endpoint string
	bucket   string
	payer    *account // nil unless the requester pays
}

// object is the API's description of one. Its numbers come as strings.
type object struct {
	Name       string
	Size       json.Number
	Generation json.Number
	Updated    time.Time
}

func (o object) stored() (store.Object, error) {
	size, err := o.Size.Int64()
	if o.Size == "" { // emulators leave out a zero
		err = nil
	}
	if err != nil || o.Generation == "" {
		return store.Object{}, remote.ErrMalformed
	}
	return store.Object{Path: o.Name, Size: size, ModTime: o.Updated, Version: o.Generation.String()}, nil
}

// send makes a GET of the bucket's list of objects, or of one if key is set.
func (s *service) send(ctx context.Context, credentials store.Credentials, key string, query url.Values, header http.Header) (*http.Response, error) {
	address := s.endpoint + "/storage/v1/b/" + s.bucket + "/o"
	if key != "" {
		address += "/" + escape(key)
	}
	if s.payer != nil && s.payer.billedProject() != "" {
		query.Set("userProject", s.payer.billedProject())
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	if credentials.BearerToken != "" {
		header.Set("Authorization", "Bearer "+credentials.BearerToken)
	}
	response, err := s.client.Do(request)
	if err != nil || response.StatusCode < 300 {
		return response, err
	}
	defer response.Body.Close()
	return nil, s.explain(response, key == "")
}

// escape encodes every reserved character, as the API asks for an object's name.
func escape(key string) string { return strings.ReplaceAll(url.QueryEscape(key), "+", "%20") }

func (s *service) explain(response *http.Response, listing bool) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	var answer struct {
		Error struct{ Errors []struct{ Reason string } }
	}
	_ = json.Unmarshal(body, &answer) // a download's error is plain text
	refusal := &remote.ResponseError{Status: response.StatusCode, Header: response.Header}
	if len(answer.Error.Errors) > 0 {
		refusal.Code = answer.Error.Errors[0].Reason
	}
	switch {
	case refusal.Status == http.StatusNotFound && listing:
		refusal.Cause = fmt.Errorf("%w %q at %s", remote.ErrNoBucket, s.bucket, s.endpoint)
	case refusal.Status == http.StatusBadRequest && strings.Contains(strings.ToLower(string(body)), "requester pays"):
		refusal.Cause = remote.Denied("the requester pays for this bucket: add --requester-pays, and name the project in GOOGLE_CLOUD_PROJECT", "400")
	case refusal.Status == http.StatusUnauthorized && response.Request.Header.Get("Authorization") != "":
		refusal.Cause = remote.Denied("the credentials are wrong or have expired", "401")
	case refusal.Code == "rateLimitExceeded" || refusal.Code == "userRateLimitExceeded": // these may come as 403
		refusal.Cause, refusal.Transient = fmt.Errorf("the endpoint %s answered %s", s.endpoint, refusal.Error()), true
	}
	return refusal
}

func (s *service) getJSON(ctx context.Context, credentials store.Credentials, key string, query url.Values, answer any) error {
	query.Set("prettyPrint", "false")
	response, err := s.send(ctx, credentials, key, query, http.Header{})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil || json.Unmarshal(body, answer) != nil {
		return remote.OrMalformed(err)
	}
	return nil
}

func (s *service) List(ctx context.Context, credentials store.Credentials, request remote.ListRequest) (remote.Listing, error) {
	query := url.Values{"prefix": {request.Prefix}, "fields": {"kind,nextPageToken,prefixes,items(" + objectFields + ")"}}
	if !request.Deep {
		query.Set("delimiter", "/")
	}
	if request.After != "" {
		query.Set("startOffset", request.After)
	}
	if request.Token != "" {
		query.Set("pageToken", request.Token)
	}
	if request.Limit > 0 {
		query.Set("maxResults", strconv.Itoa(request.Limit))
	}
	var answer struct {
		Kind, NextPageToken string
		Prefixes            []string
		Items               []object
	}
	if err := s.getJSON(ctx, credentials, "", query, &answer); err != nil {
		return remote.Listing{}, err
	}
	// Any other JSON object must not pass for an empty listing.
	if answer.Kind != "storage#objects" && answer.Items == nil && answer.Prefixes == nil {
		return remote.Listing{}, remote.ErrMalformed
	}
	listing := remote.Listing{Next: answer.NextPageToken}
	for _, item := range answer.Items {
		o, err := item.stored()
		if err != nil {
			return remote.Listing{}, err
		}
		listing.Entries = append(listing.Entries, o)
	}
	for _, prefix := range answer.Prefixes {
		listing.Entries = append(listing.Entries, store.Object{Path: prefix, Dir: true})
	}
	return listing, nil
}

func (s *service) Head(ctx context.Context, credentials store.Credentials, key string) (store.Object, error) {
	var answer object
	if err := s.getJSON(ctx, credentials, key, url.Values{"fields": {objectFields}}, &answer); err != nil {
		return store.Object{}, err
	}
	return answer.stored()
}

func (s *service) Get(ctx context.Context, credentials store.Credentials, key, version string, r store.Range) (remote.Content, error) {
	query := url.Values{"alt": {"media"}}
	if version != "" {
		query.Set("ifGenerationMatch", version)
	}
	response, err := s.send(ctx, credentials, key, query, http.Header{"Range": {remote.RangeHeader(r)}})
	if err != nil {
		return remote.Content{}, err
	}
	// Google unpacks such an object on the way and ignores the range.
	if response.Header.Get("X-Goog-Stored-Content-Encoding") == "gzip" {
		_ = response.Body.Close()
		return remote.Content{}, errors.New("it is stored with Content-Encoding: gzip, and cannot be read in parts; upload it without that")
	}
	return remote.Content{
		Body: response.Body, Version: response.Header.Get("X-Goog-Generation"),
		ContentRange: response.Header.Get("Content-Range"), Length: response.ContentLength,
	}, nil
}
