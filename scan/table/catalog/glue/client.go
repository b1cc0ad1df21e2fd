package glue

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
	"prunefs/scan/store/s3"
	"prunefs/scan/table"
)

// maxAnswerBytes limits one answer, which is at most a page.
const maxAnswerBytes = 64 << 20

// client makes Glue's requests, each a signed POST of JSON. The SDK's package for Glue is not
// used because it builds the schemas of all its operations whenever the program starts.
type client struct {
	endpoint, region string
	caller           *remote.Caller
	account          *s3.Account
}

// request has the parameters of all the actions that are used.
type request struct {
	Name                string   `json:",omitempty"`
	DatabaseName        string   `json:",omitempty"`
	TableName           string   `json:",omitempty"`
	CatalogID           string   `json:"CatalogId,omitempty"`
	NextToken           string   `json:",omitempty"`
	MaxResults          int      `json:",omitempty"`
	AttributesToGet     []string `json:",omitempty"`
	ExcludeColumnSchema bool     `json:",omitempty"`
}

func newClient(ctx context.Context, stores *store.Registry, options store.Options) (*client, error) {
	account, err := s3.LoadAccount(ctx, options)
	if err != nil {
		return nil, err
	}
	c := &client{region: account.Config.Region, account: account}
	if !remote.IsPlainWord(c.region) {
		return nil, fmt.Errorf("%q is not the name of a region", c.region)
	}
	c.endpoint, err = store.ParseEndpoint(chooseEndpoint(ctx, account.Config, options))
	if err != nil {
		return nil, err
	}
	c.caller = remote.NewCaller(stores, c.endpoint, remote.Access{Credentials: account.Credentials}, account.Connections)
	return c, nil
}

// chooseEndpoint returns the first that is set of Glue's own endpoint in the AWS settings,
// --endpoint, the settings' endpoint for all services, and the region's.
func chooseEndpoint(ctx context.Context, config aws.Config, options store.Options) string {
	host := "glue"
	for _, source := range config.ConfigSources {
		settings, ok := source.(interface {
			GetServiceBaseEndpoint(context.Context, string) (string, bool, error)
			GetUseFIPSEndpoint(context.Context) (aws.FIPSEndpointState, bool, error)
		})
		if !ok {
			continue
		}
		if endpoint, found, _ := settings.GetServiceBaseEndpoint(ctx, "Glue"); found {
			return endpoint
		}
		if fips, _, _ := settings.GetUseFIPSEndpoint(ctx); fips == aws.FIPSEndpointStateEnabled {
			host = "glue-fips"
		}
	}
	regional := fmt.Sprintf("https://%s.%s.amazonaws.com", host, config.Region)
	if strings.HasPrefix(config.Region, "cn-") {
		regional += ".cn"
	}
	return cmp.Or(options.Endpoint, aws.ToString(config.BaseEndpoint), regional)
}

// call performs an action, and decodes its answer.
func (c *client) call(ctx context.Context, action string, r request, into any) error {
	payload, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return c.caller.Call(ctx, func(ctx context.Context, keys store.Credentials) error {
		post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint+"/", bytes.NewReader(payload))
		if err != nil {
			return err
		}
		post.Header.Set("Content-Type", "application/x-amz-json-1.1")
		post.Header.Set("X-Amz-Target", "AWSGlue."+action)
		if err := c.account.Sign(post, payload, "glue", keys); err != nil {
			return err
		}
		response, err := c.caller.Do(post)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
		switch {
		case err != nil:
			return err
		case response.StatusCode != http.StatusOK:
			return refusal(action, response, body)
		case json.Unmarshal(body, into) != nil:
			return fmt.Errorf("the answer of %s to %s is damaged, or is not Glue's", c.endpoint, action)
		}
		return nil
	})
}

// refusal explains an answer other than success. Glue gives nearly all of them the status 400.
func refusal(action string, response *http.Response, body []byte) error {
	var answer struct {
		Type string `json:"__type"`
	}
	_ = json.Unmarshal(body, &answer) // a proxy's page has only its status to go by
	// The code may have a namespace before it, and a URL after it.
	code, _, _ := strings.Cut(cmp.Or(response.Header.Get("X-Amzn-Errortype"), answer.Type), ":")
	code = code[strings.LastIndexByte(code, '#')+1:]
	refused := &remote.ResponseError{Status: response.StatusCode, Header: response.Header, Code: code}
	switch code {
	case "EntityNotFoundException":
		refused.Cause = table.NewError(store.ErrNotFound, "Glue has no such database or table")
	case "AccessDeniedException":
		refused.Cause = remote.Denied("the credentials do not allow glue:"+action, code)
	case "UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException":
		refused.Cause = remote.Denied("the credentials are wrong or have expired", code)
	case "ThrottlingException", "OperationTimeoutException", "InternalServiceException", "FederationSourceRetryableException":
		refused.Transient = true
	default:
		if response.StatusCode == http.StatusNotFound {
			refused.Cause = errors.New("the endpoint is not Glue's; give that in AWS_ENDPOINT_URL_GLUE")
		}
	}
	return refused
}
