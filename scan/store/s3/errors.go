package s3

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"prunefs/scan/store/remote"
)

// denialReason says what a code means that is about who is asking, or else returns "".
func denialReason(code string) string {
	switch code {
	case "InvalidAccessKeyId":
		return "wrong credentials: the access key is not known"
	case "SignatureDoesNotMatch":
		return "wrong credentials: the secret key does not match"
	case "InvalidToken":
		return "wrong credentials: the session token is not valid"
	case "ExpiredToken", "TokenRefreshRequired":
		return "the credentials have expired"
	case "RequestTimeTooSkewed":
		return "this machine's clock is too far from the server's"
	case "InvalidObjectState":
		return "the object is archived, and must be restored first"
	}
	return ""
}

// explain turns the SDK's error into one for package remote. region is the one that was tried.
func (s *service) explain(err error, region string) error {
	failed, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok {
		return err // the request was never sent
	}
	if failed.Response == nil || failed.Response.Response == nil || failed.HTTPStatusCode() < 300 {
		return remote.OrMalformed(err)
	}
	response := &remote.ResponseError{Status: failed.HTTPStatusCode(), Header: failed.Response.Header}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		response.Code = api.ErrorCode()
	}
	response.Transient = retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
	switch reason := denialReason(response.Code); {
	case reason != "":
		response.Cause = remote.Denied(reason, response.Code)
		// The same credentials can succeed only if the SDK has just corrected its clock.
		response.Transient = retry.RetryableError{}.IsErrorRetryable(err) == aws.TrueTernary
	case response.Code == "NoSuchBucket":
		response.Cause = fmt.Errorf("%w %q at %s", remote.ErrNoBucket, s.bucket, s.server)
	case response.Status == http.StatusMovedPermanently || response.Code == "AuthorizationHeaderMalformed":
		response.Cause = fmt.Errorf("the endpoint %s answered %s: the bucket is in another region; give it with --region", s.server, response.Error())
	}
	if actual := response.Header.Get("X-Amz-Bucket-Region"); remote.IsPlainWord(actual) && actual != region {
		s.region.Store(actual)
		response.Transient = true
	}
	return response
}
