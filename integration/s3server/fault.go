package s3server

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
)

// A Fault answers a request in place of answer, which would do it properly.
type Fault func(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc)

// The refusals that a client should try again after, and one that it should not.
var (
	Throttle = Refuse(http.StatusServiceUnavailable, "SlowDown")
	Crash    = Refuse(http.StatusInternalServerError, "InternalError")
	Deny     = Refuse(http.StatusForbidden, "AccessDenied")
)

// Refuse answers with an S3 error. Like S3's own, its message quotes the request's
// credentials, which a client must not pass on.
func Refuse(status int, code string) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s %s</Message></Error>",
			code, r.Header.Get("Authorization"), r.Header.Get("X-Amz-Security-Token"))
	}
}

// Hangup closes the connection with no answer.
func Hangup(http.ResponseWriter, *http.Request, http.HandlerFunc) { panic(http.ErrAbortHandler) }

// Silence never answers.
func Silence(_ http.ResponseWriter, r *http.Request, _ http.HandlerFunc) { <-r.Context().Done() }

// Cut sends half of the body and closes the connection.
func Cut(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc) {
	sendHalf(w, r, answer)
	Hangup(w, r, answer)
}

// Stall sends half of the body and no more.
func Stall(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc) {
	sendHalf(w, r, answer)
	Silence(w, r, answer)
}

func sendHalf(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc) {
	whole := httptest.NewRecorder()
	answer(whole, r)
	maps.Copy(w.Header(), whole.Header())
	if r.Method != http.MethodHead {
		w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
	}
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
}

// Ignore answers as if a header had not been sent.
func Ignore(header string) Fault {
	return func(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc) {
		r.Header.Del(header)
		answer(w, r)
	}
}
