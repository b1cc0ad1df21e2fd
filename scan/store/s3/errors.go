package s3

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"prunefs/scan/store"
)

// Messages are made here from the status and the error code alone. The server's own
// text is never shown, because it may quote the request's key or token.

var (
	errNoBucket = errors.New("no such bucket")
	errPastEnd  = errors.New("it is shorter than expected: it was cut short or replaced")
	plainWord   = regexp.MustCompile(`^[A-Za-z0-9.-]{1,48}$`)
)

// wrongSize is the size of an object that should have had another.
type wrongSize int64

func (w wrongSize) Error() string { return fmt.Sprintf("it has %d bytes", int64(w)) }

// refusal is an answer other than success.
type refusal struct {
	status int
	code   string
	region string // of the bucket, if the server names it
}

func refusalOf(err error) (refusal, bool) {
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || response.Response == nil || response.Response.Response == nil || response.HTTPStatusCode() < 300 {
		return refusal{}, false
	}
	r := refusal{status: response.HTTPStatusCode(), code: http.StatusText(response.HTTPStatusCode())}
	if api, ok := errors.AsType[smithy.APIError](err); ok && plainWord.MatchString(api.ErrorCode()) {
		r.code = api.ErrorCode()
	}
	if region := response.Response.Header.Get("X-Amz-Bucket-Region"); plainWord.MatchString(region) {
		r.region = region
	}
	return r, true
}

// denials says what the codes mean that are about who is asking.
var denials = map[string]string{
	"InvalidAccessKeyId":    "wrong credentials: the access key is not known",
	"SignatureDoesNotMatch": "wrong credentials: the secret key does not match",
	"InvalidToken":          "wrong credentials: the session token is not valid",
	"ExpiredToken":          "the credentials have expired",
	"TokenRefreshRequired":  "the credentials have expired",
	"RequestTimeTooSkewed":  "this machine's clock is too far from the server's",
	"InvalidObjectState":    "the object is archived, and must be restored first",
}

func (s *service) explainRefusal(r refusal) error {
	answer := fmt.Errorf("the endpoint %s answered %d %s", s.endpoint, r.status, r.code)
	switch cause, denied := denials[r.code]; {
	case denied:
		return fmt.Errorf("%w: %s (%s)", store.ErrDenied, cause, r.code)
	case r.status == http.StatusForbidden || r.status == http.StatusUnauthorized:
		if s.credentials == nil {
			return fmt.Errorf("%w: it needs credentials, so leave out --anonymous (%s)", store.ErrDenied, r.code)
		}
		return fmt.Errorf("%w: the credentials are wrong or do not allow this (%s)", store.ErrDenied, r.code)
	case r.code == "NoSuchBucket":
		return fmt.Errorf("%w %q at %s", errNoBucket, s.bucket, s.endpoint)
	case r.status == http.StatusNotFound:
		return store.ErrNotFound
	case r.status == http.StatusPreconditionFailed:
		return store.ErrChanged
	case r.status == http.StatusRequestedRangeNotSatisfiable:
		return errPastEnd
	case r.status == http.StatusMovedPermanently || r.code == "AuthorizationHeaderMalformed":
		return fmt.Errorf("%w: the bucket is in another region; give it with --region", answer)
	case r.status >= 500 && r.status != http.StatusNotImplemented, r.status == http.StatusTooManyRequests,
		r.status == http.StatusRequestTimeout, r.code == "RequestTimeout", r.code == "SlowDown":
		return passing{answer, true}
	}
	return answer
}

// explainBreak is for a request that got no answer, or only part of one.
func (s *service) explainBreak(err error) error {
	if _, ok := errors.AsType[*smithy.DeserializationError](err); ok {
		return passing{error: fmt.Errorf("the endpoint %s gave an answer that was cut short or is not S3's", s.endpoint)}
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	err = fmt.Errorf("cannot reach the endpoint %s: %w", s.endpoint, err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if lookup, ok := errors.AsType[*net.DNSError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) || ok && lookup.IsNotFound {
		return err
	}
	return passing{error: err}
}
