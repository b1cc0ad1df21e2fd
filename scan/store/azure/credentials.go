package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

// developmentStorage is what UseDevelopmentStorage=true stands for. Microsoft publishes this key.
const developmentStorage = "BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;AccountName=devstoreaccount1;" +
	"AccountKey=Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw=="

var signInCode = lazyregexp.New(`AADSTS\d+`)

// settings are what the environment says of one storage account.
type settings struct {
	account  string
	endpoint string // "" for the account's usual one
	key, sas string
}

// settingsFor returns the settings for an account, or for the one that they name if that
// is "". A key or token that is set for one account is never used for another.
func settingsFor(account string) (settings, error) {
	if text := strings.TrimSpace(os.Getenv("AZURE_STORAGE_CONNECTION_STRING")); text != "" {
		s, err := parseConnectionString(text)
		if err != nil || account == "" || account == s.account {
			return s, err
		}
	}
	named := cmp.Or(os.Getenv("AZURE_STORAGE_ACCOUNT"), os.Getenv("AZURE_STORAGE_ACCOUNT_NAME"))
	s := settings{account: cmp.Or(account, named)}
	if named == "" || named == s.account {
		s.key = cmp.Or(os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_ACCOUNT_KEY"))
		s.sas = os.Getenv("AZURE_STORAGE_SAS_TOKEN")
	}
	return s, nil
}

// parseConnectionString is needed because the SDK's parser makes a client at once, with
// a SAS token in its URL and no way to learn the account.
func parseConnectionString(text string) (settings, error) {
	fields := map[string]string{}
	for field := range strings.SplitSeq(text, ";") {
		name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		fields[strings.ToLower(name)] = value
	}
	if strings.EqualFold(fields["usedevelopmentstorage"], "true") {
		return parseConnectionString(developmentStorage)
	}
	s := settings{account: fields["accountname"], endpoint: fields["blobendpoint"], key: fields["accountkey"]}
	s.sas = cmp.Or(fields["sharedaccesssignature"], os.Getenv("AZURE_STORAGE_SAS_TOKEN"))
	if s.endpoint == "" && s.account != "" {
		s.endpoint = fmt.Sprintf("%s://%s.blob.%s", cmp.Or(fields["defaultendpointsprotocol"], "https"), s.account, cmp.Or(fields["endpointsuffix"], publicCloud))
	}
	u, err := url.Parse(s.endpoint)
	if err != nil || u.Host == "" {
		return s, errors.New("AZURE_STORAGE_CONNECTION_STRING has neither an AccountName nor a BlobEndpoint like https://ACCOUNT.blob." + publicCloud)
	}
	// An emulator has the account in its path, and Azure in its host.
	firstLabel, _, _ := strings.Cut(u.Hostname(), ".")
	s.account = cmp.Or(s.account, strings.Trim(u.Path, "/"), firstLabel)
	return s, nil
}

// credentials returns what each request must carry: nothing if the SDK signs it with the
// account's key, or else the SAS token, or else a token for the user's identity.
func (s settings) credentials(identity *store.CredentialCache) remote.CredentialSource {
	switch {
	case s.key != "":
		return nil
	case s.sas != "":
		return store.NewCredentialCache(func(context.Context) (store.Credentials, error) { return store.Credentials{SAS: s.sas}, nil })
	}
	return identity
}

// loadIdentity asks a new default chain, which has no cache of its own to answer from.
func loadIdentity(ctx context.Context) (store.Credentials, error) {
	chain, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return store.Credentials{}, explainIdentity(err)
	}
	token, err := chain.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{"https://storage.azure.com/.default"}})
	if err != nil {
		return store.Credentials{}, explainIdentity(err)
	}
	return store.Credentials{BearerToken: token.Token, Expires: token.ExpiresOn}, nil
}

// explainIdentity leaves out the library's text, which quotes servers and programs.
func explainIdentity(err error) error {
	cause := "none gave a token"
	if code := signInCode().FindString(err.Error()); code != "" {
		cause = "the sign-in failed with " + code
	}
	return fmt.Errorf("%w: no usable Azure credentials (%s); run `az login`, set AZURE_STORAGE_SAS_TOKEN or "+
		"AZURE_STORAGE_CONNECTION_STRING, or add --anonymous for a public container", store.ErrDenied, cause)
}
