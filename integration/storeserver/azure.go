package storeserver

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

// The account that the Azure servers hold, and its key.
const (
	AzureAccount = "testaccount"
	AzureKey     = "dGVzdC1henVyZS1rZXk="
)

const azureContainer = "/" + AzureAccount + "/" + s3server.Bucket

func useAzure(t testing.TB, endpoint string) (connection string) {
	connection = fmt.Sprintf("AccountName=%s;AccountKey=%s;BlobEndpoint=%s", AzureAccount, AzureKey, endpoint+"/"+AzureAccount)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", connection)
	return connection
}

// ADLS starts a server for the Blob API of an account with a hierarchical namespace, which
// Azurite does not have: every folder is also an empty blob, and a listing below a file fails.
func ADLS(t testing.TB) Store {
	b := &bucket{}
	s := b.start(t, s3server.Protocol{Describe: describeAzure, Answer: b.answerAzure})
	useAzure(t, s.Endpoint())
	s.Target, s.Root = withFolders{b}, "abfss://"+s3server.Bucket+"@"+AzureAccount+".dfs.core.windows.net"
	return s
}

// withFolders gives each folder on the way to a key an object, whose name ends in a slash.
type withFolders struct{ *bucket }

func (b withFolders) Put(key string, data []byte) error {
	for i, c := range key {
		if _, exists := b.get(key[:i+1]); c == '/' && !exists {
			_ = b.bucket.Put(key[:i+1], nil)
		}
	}
	return b.bucket.Put(key, data)
}

func describeAzure(r *http.Request) (key string, list bool) {
	if key, ok := strings.CutPrefix(r.URL.Path, azureContainer+"/"); ok {
		return key, false
	}
	return r.URL.Query().Get("prefix"), true
}

// RefuseAzure answers with an error of the Blob API, whose message quotes the request.
func RefuseAzure(status int, code string) s3server.Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		w.Header().Set("X-Ms-Error-Code", code)
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, html.EscapeString(r.URL.RawQuery))
	}
}

func (b *bucket) answerAzure(w http.ResponseWriter, r *http.Request) {
	key, list := describeAzure(r)
	o, isFile := b.get(strings.TrimSuffix(key, "/"))
	folder, isFolder := b.get(key + "/")
	switch {
	case list && r.URL.Path != azureContainer:
		RefuseAzure(http.StatusNotFound, "ContainerNotFound")(w, r, nil)
	case list && isFile:
		RefuseAzure(http.StatusConflict, "PathConflict")(w, r, nil)
	case list:
		b.listAzure(w, r, key)
	case isFolder:
		w.Header().Set("X-Ms-Meta-Hdi_isfolder", "true")
		folder.serve(w, r)
	case !isFile:
		RefuseAzure(http.StatusNotFound, "BlobNotFound")(w, r, nil)
	default:
		r.Header.Set("Range", r.Header.Get("X-Ms-Range"))
		o.serve(w, r)
	}
}

func (b *bucket) listAzure(w http.ResponseWriter, r *http.Request, prefix string) {
	query := r.URL.Query()
	limit, _ := strconv.Atoi(query.Get("maxresults"))
	p := b.list(prefix, prefix+"\x00", query.Get("marker"), query.Get("delimiter") == "/", limit)
	fmt.Fprint(w, `<?xml version="1.0" encoding="utf-8"?><EnumerationResults><Blobs>`)
	for _, key := range p.keys {
		o, _ := b.get(key)
		name, isFolder := strings.CutSuffix(key, "/")
		fmt.Fprintf(w, "<Blob><Name>%s</Name><Properties><Last-Modified>%s</Last-Modified><Etag>%s</Etag><Content-Length>%d</Content-Length></Properties>",
			html.EscapeString(name), o.modified.Format(http.TimeFormat), strings.Trim(o.etag(), `"`), len(o.data))
		if isFolder && strings.Contains(query.Get("include"), "metadata") {
			fmt.Fprint(w, "<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>")
		}
		fmt.Fprint(w, "</Blob>")
	}
	for _, name := range p.prefixes {
		fmt.Fprintf(w, "<BlobPrefix><Name>%s</Name></BlobPrefix>", html.EscapeString(name))
	}
	fmt.Fprintf(w, "</Blobs><NextMarker>%s</NextMarker></EnumerationResults>", html.EscapeString(p.next))
}

// Azurite starts that emulator, which checks keys and SAS tokens. The Target is an *AzuriteContainer.
func Azurite(t testing.TB) Store {
	harness.Need(t, "azurite-blob")
	port := strconv.Itoa(s3server.FreePorts(t, 1)[0])
	s3server.RunUntilCleanup(t, t.TempDir(), "azurite-blob", []string{
		"--blobHost", "127.0.0.1", "--blobPort", port, "--inMemoryPersistence", "--silent", "--skipApiVersionCheck", "--disableTelemetry",
	}, "AZURITE_ACCOUNTS="+AzureAccount+":"+AzureKey)
	endpoint := "http://127.0.0.1:" + port
	options := &container.ClientOptions{ClientOptions: policy.ClientOptions{Retry: policy.RetryOptions{MaxRetries: -1, TryTimeout: harness.Timeout()}}}
	client, err := container.NewClientFromConnectionString(useAzure(t, endpoint), s3server.Bucket, options)
	if err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, "Azurite makes a container", func() bool {
		_, err := client.Create(t.Context(), nil)
		return err == nil
	})
	return Store{Target: &AzuriteContainer{client, endpoint}, Root: "az://" + s3server.Bucket}
}

// AzuriteContainer is the one container of a running Azurite.
type AzuriteContainer struct {
	Client   *container.Client
	endpoint string
}

// Endpoint returns the server's URL, without the account.
func (a *AzuriteContainer) Endpoint() string { return a.endpoint }

// Put writes a blob.
func (a *AzuriteContainer) Put(key string, data []byte) error {
	_, err := a.Client.NewBlockBlobClient(key).UploadBuffer(context.Background(), data, nil)
	return err
}

// Delete removes a blob.
func (a *AzuriteContainer) Delete(key string) error {
	_, err := a.Client.NewBlobClient(key).Delete(context.Background(), nil)
	return err
}
