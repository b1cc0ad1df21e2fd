package azure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

// service is one container as a remote.Service and remote.Lister.
type service struct {
	sdk      *container.Client
	endpoint string
	name     string
}

func newService(endpoint, name string, account settings, client *remote.Client) (*service, error) {
	options := &container.ClientOptions{ClientOptions: policy.ClientOptions{
		Transport: authorizer{client},
		Retry:     policy.RetryOptions{MaxRetries: -1},
	}}
	s := &service{endpoint: endpoint, name: name}
	var err error
	if account.key == "" {
		s.sdk, err = container.NewClientWithNoCredential(endpoint+"/"+name, options)
		return s, err
	}
	key, err := container.NewSharedKeyCredential(account.account, account.key)
	if err != nil {
		return nil, errors.New("the Azure account key is not in base64")
	}
	s.sdk, err = container.NewClientWithSharedKeyCredential(endpoint+"/"+name, key, options)
	return s, err
}

type credentialsKey struct{}

func withCredentials(ctx context.Context, credentials store.Credentials) context.Context {
	return context.WithValue(ctx, credentialsKey{}, credentials)
}

// authorizer adds the context's credentials to a request below the SDK, whose errors and
// log therefore never see them.
type authorizer struct{ client *remote.Client }

func (a authorizer) Do(request *http.Request) (*http.Response, error) {
	credentials, _ := request.Context().Value(credentialsKey{}).(store.Credentials)
	signed := request.Clone(request.Context())
	if sas := strings.TrimPrefix(strings.TrimSpace(credentials.SAS), "?"); sas != "" {
		signed.URL.RawQuery = strings.TrimPrefix(signed.URL.RawQuery+"&"+sas, "&")
	} else if credentials.BearerToken != "" {
		signed.Header.Set("Authorization", "Bearer "+credentials.BearerToken)
	}
	response, err := a.client.Do(signed)
	if err == nil {
		response.Request = request
	}
	return response, err
}

func (s *service) explain(err error, credentials store.Credentials) error {
	failed, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok || failed.StatusCode < 300 {
		return remote.OrMalformed(err)
	}
	response := &remote.ResponseError{Status: failed.StatusCode, Header: failed.RawResponse.Header, Code: failed.ErrorCode}
	switch response.Code {
	case "ContainerNotFound":
		response.Cause = fmt.Errorf("%w: %s has no container %q", remote.ErrNoBucket, s.endpoint, s.name)
	case "BlobArchived", "BlobBeingRehydrated":
		response.Cause = remote.Denied("the blob is archived, and must be rehydrated first", response.Code)
	case "AuthorizationPermissionMismatch":
		response.Cause = remote.Denied("the credentials need the role Storage Blob Data Reader, or a SAS token the permissions r and l", response.Code)
	case "PublicAccessNotPermitted": // this comes as a 409
		response.Cause = remote.Denied("the account allows no access without credentials", response.Code)
	case "InvalidAuthenticationInfo":
		response.Cause = remote.Denied("the credentials are wrong or have expired", response.Code)
	}
	if response.Status == http.StatusForbidden && hasExpired(credentials.SAS) {
		response.Cause = remote.Denied("the SAS token has expired", "403")
	}
	return response
}

// hasExpired reads a SAS token's end, which may be given to the second, the minute or the day.
func hasExpired(sas string) bool {
	fields, _ := url.ParseQuery(strings.TrimPrefix(sas, "?"))
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", time.DateOnly} {
		if end, err := time.Parse(layout, fields.Get("se")); err == nil {
			return end.Before(time.Now())
		}
	}
	return false
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// isFolder knows the empty blob that stands for a folder in Data Lake Storage and for Hadoop.
func isFolder(metadata map[string]*string) bool {
	for name, value := range metadata {
		if strings.EqualFold(name, "hdi_isfolder") && strings.EqualFold(valueOf(value), "true") {
			return true
		}
	}
	return false
}

func version(etag *azcore.ETag) string { return remote.BareETag(string(valueOf(etag))) }

// List ignores request.After, for which most versions of the API have no parameter.
func (s *service) List(ctx context.Context, credentials store.Credentials, request remote.ListRequest) (remote.Listing, error) {
	ctx = withCredentials(ctx, credentials)
	options := container.ListBlobsFlatOptions{Include: container.ListBlobsInclude{Metadata: true}}
	if request.Prefix != "" {
		options.Prefix = &request.Prefix
	}
	if request.Token != "" {
		options.Marker = &request.Token
	}
	if request.Limit > 0 {
		options.MaxResults = new(int32(request.Limit))
	}
	// The SDK takes an empty answer, or any other XML, for a listing without a Segment.
	if request.Deep {
		page, err := s.sdk.NewListBlobsFlatPager(&options).NextPage(ctx)
		if err != nil || page.Segment == nil {
			return remote.Listing{}, s.explain(err, credentials)
		}
		return listingOf(page.Segment.BlobItems, nil, page.NextMarker), nil
	}
	page, err := s.sdk.NewListBlobsHierarchyPager("/", new(container.ListBlobsHierarchyOptions(options))).NextPage(ctx)
	if err != nil || page.Segment == nil {
		return remote.Listing{}, s.explain(err, credentials)
	}
	return listingOf(page.Segment.BlobItems, page.Segment.BlobPrefixes, page.NextMarker), nil
}

func listingOf(blobs []*container.BlobItem, prefixes []*container.BlobPrefix, next *string) remote.Listing {
	listing := remote.Listing{Next: valueOf(next)}
	for _, item := range blobs {
		properties := valueOf(item.Properties)
		listing.Entries = append(listing.Entries, store.Object{
			Path: valueOf(item.Name), Dir: isFolder(item.Metadata) || valueOf(properties.ResourceType) == "directory",
			Size: valueOf(properties.ContentLength), ModTime: valueOf(properties.LastModified), Version: version(properties.ETag),
		})
	}
	for _, prefix := range prefixes {
		listing.Entries = append(listing.Entries, store.Object{Path: valueOf(prefix.Name), Dir: true})
	}
	return listing
}

func (s *service) Head(ctx context.Context, credentials store.Credentials, key string) (store.Object, error) {
	answer, err := s.sdk.NewBlobClient(key).GetProperties(withCredentials(ctx, credentials), nil)
	if err != nil || answer.ETag == nil {
		return store.Object{}, s.explain(err, credentials)
	}
	return store.Object{
		Dir: isFolder(answer.Metadata), Size: valueOf(answer.ContentLength), ModTime: valueOf(answer.LastModified), Version: version(answer.ETag),
	}, nil
}

func (s *service) Get(ctx context.Context, credentials store.Credentials, key, wanted string, r store.Range) (remote.Content, error) {
	options := &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: r.Offset, Count: r.Length}}
	if wanted != "" {
		options.AccessConditions = &blob.AccessConditions{
			ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfMatch: new(azcore.ETag(`"` + wanted + `"`))},
		}
	}
	answer, err := s.sdk.NewBlobClient(key).DownloadStream(withCredentials(ctx, credentials), options)
	if err != nil {
		return remote.Content{}, s.explain(err, credentials)
	}
	return remote.Content{
		Body: answer.Body, Version: version(answer.ETag), ContentRange: valueOf(answer.ContentRange), Length: valueOf(answer.ContentLength),
	}, nil
}
