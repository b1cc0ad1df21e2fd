package remote

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/store"
)

// Messages are made from the status and the error code alone. A server's own text is
// never shown, because it may quote the request's key or token.

var (
	// ErrMalformed is an answer that the service's protocol does not allow. It is transient,
	// since a connection that breaks can look like that.
	ErrMalformed = errors.New("an answer that was cut short or is not that of this kind of store")
	// ErrNoBucket is the Cause of an answer that the bucket or container does not exist.
	ErrNoBucket = errors.New("no such bucket")

	errPastEnd = errors.New("it is shorter than expected: it was cut short or replaced")
	plainWord  = lazyregexp.New(`^[A-Za-z0-9._-]{1,48}$`)
)

// IsPlainWord reports whether text that a server or catalog chose is safe in a message or a host's name.
func IsPlainWord(text string) bool { return plainWord().MatchString(text) }

// ResponseError is an answer other than success. Its status decides what it means,
// unless the driver knows better.
type ResponseError struct {
	Status int
	Header http.Header
	Code   string // the service's name for the error, if it gave one
	// Cause, if set, replaces what the status means.
	Cause error
	// Transient asks for another attempt, whatever the status and Cause.
	Transient bool
}

func (e *ResponseError) Error() string { return fmt.Sprintf("%d %s", e.Status, e.code()) }

func (e *ResponseError) code() string {
	if IsPlainWord(e.Code) {
		return e.Code
	}
	return http.StatusText(e.Status)
}

// Denied makes the Cause for a code that is about who is asking.
func Denied(reason, code string) error {
	return fmt.Errorf("%w: %s (%s)", store.ErrDenied, reason, code)
}

// retryAfter returns the pause that the server asked for, if any.
func (e *ResponseError) retryAfter() time.Duration {
	seconds, _ := strconv.ParseUint(e.Header.Get("Retry-After"), 10, 16)
	return time.Duration(seconds) * time.Second
}

// networkError is a request that got no answer, or only part of one.
type networkError struct{ error }

func (e networkError) Unwrap() error { return e.error }

// credentialsError is a failure to get credentials, which asking in another way cannot cure.
type credentialsError struct{ error }

func (e credentialsError) Unwrap() error { return e.error }

// failure is what one failed attempt means.
type failure struct {
	err        error // for the user
	transient  bool  // another attempt may succeed
	answered   bool  // the server is there, and speaks the protocol
	retryAfter time.Duration
}

func (r *requester) classify(err error) failure {
	if response, ok := errors.AsType[*ResponseError](err); ok {
		return r.classifyResponse(response)
	}
	if network, ok := errors.AsType[networkError](err); ok {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		_, notTLS := errors.AsType[tls.RecordHeaderError](err)
		lookup, isLookup := errors.AsType[*net.DNSError](err)
		return failure{
			err:       fmt.Errorf("cannot reach the endpoint %s: %w", r.server, network.error),
			transient: !untrusted && !notTLS && !errors.Is(err, errRedirect) && (!isLookup || !lookup.IsNotFound),
		}
	}
	if errors.Is(err, ErrMalformed) {
		return failure{err: fmt.Errorf("the endpoint %s gave %w", r.server, ErrMalformed), transient: true}
	}
	return failure{err: err, answered: true}
}

func (r *requester) classifyResponse(e *ResponseError) failure {
	f := failure{err: e.Cause, transient: e.Transient, answered: true, retryAfter: e.retryAfter()}
	if f.err != nil {
		return f
	}
	switch e.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		f.err = Denied(cmp.Or(r.Advice, "the credentials are wrong or do not allow this"), e.code())
	case http.StatusNotFound, http.StatusGone:
		f.err = store.ErrNotFound
	case http.StatusPreconditionFailed:
		f.err = store.ErrChanged
	case http.StatusRequestedRangeNotSatisfiable:
		f.err = errPastEnd
	default:
		f.err = fmt.Errorf("the endpoint %s answered %w", r.server, e)
		f.transient = f.transient || e.Status == http.StatusRequestTimeout || e.Status == http.StatusTooManyRequests ||
			e.Status >= 500 && e.Status != http.StatusNotImplemented
	}
	return f
}
