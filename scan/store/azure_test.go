package store_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"

	"prunefs/integration/s3server"
	"prunefs/integration/storeserver"
	"prunefs/scan/store"
)

// Azurite checks signatures, so each way to give a token is tried on it.
func TestAzureSAS(t *testing.T) {
	server := serve(t, storeserver.Azurite)
	token := func(life time.Duration) string {
		client := server.Target.(*storeserver.AzuriteContainer).Client
		return must(url.Parse(must(client.GetSASURL(sas.ContainerPermissions{Read: true, List: true}, time.Now().Add(life), nil)))).RawQuery
	}
	endpoint := "BlobEndpoint=" + grantedEndpoint(storeserver.Store{Target: server.Target, Root: "abfss"})
	for name, use := range map[string]func(token string) (location string){
		"in the connection string": func(token string) string {
			t.Setenv("AZURE_STORAGE_CONNECTION_STRING", endpoint+";SharedAccessSignature="+token)
			return "wasbs://lake@" + storeserver.AzureAccount + ".blob.core.windows.net"
		},
		"in its variable": func(token string) string {
			t.Setenv("AZURE_STORAGE_CONNECTION_STRING", endpoint)
			t.Setenv("AZURE_STORAGE_SAS_TOKEN", "?"+token)
			return server.Root
		},
		"in the URL": func(token string) string {
			t.Setenv("AZURE_STORAGE_CONNECTION_STRING", endpoint+";SharedAccessSignature=sig=other")
			return server.Root + "/?" + token
		},
	} {
		if err := readFolder(t, open(t, use(token(time.Hour)), store.Options{})); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		b := open(t, use(token(-time.Hour)), store.Options{})
		err := readFolder(t, b)
		wantError(t, err, store.ErrDenied, "expired")
		wantHidden(t, []any{err, b.ID(), b.URL("t")}, "sig=")
	}
}

func TestAzureTokenStaysOutOfMessages(t *testing.T) {
	server := serve(t, storeserver.ADLS)
	for _, fault := range []s3server.Fault{s3server.Hangup, s3server.Cut, storeserver.RefuseAzure(403, "AuthenticationFailed"), storeserver.RefuseAzure(400, "InvalidUri")} {
		failWhen(server.Front, fault, always)
		err := readFolder(t, open(t, server.Root+"?sv=1&sig=precious", store.Options{}))
		wantError(t, err, nil, server.Root+"/t")
		wantHidden(t, err, "precious")
		if sent := proof(server.Front.Requests()[0]); sent != "precious" {
			t.Errorf("the request carried %q", sent)
		}
	}
}

func TestAzureSettingsAreForTheirAccountAlone(t *testing.T) {
	server := serve(t, storeserver.ADLS)
	t.Setenv("AZURE_STORAGE_ACCOUNT", "")
	t.Setenv("AZURE_STORAGE_ACCOUNT_NAME", "")
	resolve := func(location string) (store.Object, error) {
		return newRegistry(store.Config{}).Resolve(t.Context(), location, store.Options{})
	}
	if id := must(resolve("abfss://lake@another.dfs.core.windows.net")).Store.ID(); !strings.HasPrefix(id, "https://another.blob.core.windows.net ") {
		t.Errorf("another account would be asked at %s", id)
	}
	_, err := resolve("abfss://lake@another.dfs.example.invalid/t")
	wantError(t, err, nil, "not one of Azure's domains")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountKey=precious")
	_, err = resolve(server.Root)
	wantError(t, err, nil, "neither an AccountName nor a BlobEndpoint")
	wantHidden(t, err, "precious")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "")
	_, err = resolve("az://lake/t")
	wantError(t, err, nil, "AZURE_STORAGE_ACCOUNT")
}
