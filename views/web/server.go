// Package web serves a views.Tree over HTTP, as package fs does over FUSE.
//
//	server.go  listening, limits, and who may ask
//	url.go     a URL's path to a view's path, and back
//	tree.go    a request to a file, a listing or an error
//	file.go    a file's bytes, whole or in ranges
//	page.go    a directory for a browser, with form.go and preview.go
//
// Nothing here caches or scans. A request holds one handle on the spool for as long as it
// lasts, so a client that leaves stops its scan, and one that is slow only stops asking.
package web

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/net/netutil"
)

// The limits on clients, which docs/serve.md states.
const (
	maxConnections = 1024
	maxHeaderBytes = 64 << 10
	maxPathBytes   = 8 << 10

	requestTimeout = 10 * time.Second // for the TLS handshake and the request's header
	idleTimeout    = time.Minute      // between the requests on one connection
	stallTimeout   = 5 * time.Minute  // for a client to take one piece of an answer
)

// Access says who may ask a Server, and how. The zero value is plain HTTP for this machine only.
type Access struct {
	// Token, if set, must come with every request.
	Token string
	// CertFile and KeyFile, if set, turn on TLS.
	CertFile, KeyFile string
}

// Server answers at one address until it is stopped.
type Server struct {
	// URL is that of the root, with the port that was really taken.
	URL string

	listener net.Listener
	http     *http.Server
}

// Listen takes an address, at which Serve will answer. Without a token it must be on loopback.
func Listen(address string, access Access) (*Server, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !resolved.IP.IsLoopback() && access.Token == "" {
		return nil, fmt.Errorf("other machines could reach %s, so it needs --token-file; or use 127.0.0.1:%d", address, resolved.Port)
	}
	var secure *tls.Config
	if access.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(access.CertFile, access.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("cannot use --tls-cert %s with --tls-key %s: %w", access.CertFile, access.KeyFile, err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"http/1.1"}}
	}
	tcp, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, err
	}
	listener, scheme := netutil.LimitListener(tcp, maxConnections), "http"
	if secure != nil {
		listener, scheme = tls.NewListener(listener, secure), "https"
	}
	return &Server{
		URL:      scheme + "://" + tcp.Addr().String() + "/",
		listener: wrappingListener{listener},
		http: &http.Server{
			ReadTimeout: requestTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
			DisableGeneralOptionsHandler: true,
			ErrorLog:                     slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
			Handler:                      &guard{token: access.Token},
		},
	}, nil
}

// Serve gives the requests that are let in to a handler. It returns nil once Stop is called.
func (s *Server) Serve(handler http.Handler) error {
	s.http.Handler.(*guard).next = handler
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Stop frees the address, gives running requests some time to end, and then breaks them off.
func (s *Server) Stop(grace time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
	_ = s.listener.Close() // in case it was never served
}

// guard refuses the requests that no handler should see.
type guard struct {
	token string
	next  http.Handler
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
	status, reason := g.refusal(r)
	switch status {
	case 0:
		g.next.ServeHTTP(w, r)
		return
	case http.StatusUnauthorized:
		header.Add("WWW-Authenticate", `Basic realm="prunefs"`)
		header.Add("WWW-Authenticate", `Bearer realm="prunefs"`)
	case http.StatusMethodNotAllowed:
		header.Set("Allow", "GET, HEAD")
	}
	slog.Debug("request refused", "client", r.RemoteAddr, "status", status)
	http.Error(w, reason, status)
}

// refusal returns 0 for a request that may go on.
func (g *guard) refusal(r *http.Request) (status int, reason string) {
	switch {
	case g.token != "" && !hasToken(r, g.token):
		return http.StatusUnauthorized, "send the server's token as a bearer token, or as the password with any user name"
	// A web site can make its own name stand for 127.0.0.1, and then read this from a visitor's browser.
	case g.token == "" && !isLoopbackHost(r.Host):
		return http.StatusForbidden, "without --token-file, only a Host of localhost or a loopback address is answered"
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return http.StatusMethodNotAllowed, "prunefs is read-only, and takes only GET and HEAD"
	case r.ContentLength != 0:
		return http.StatusRequestEntityTooLarge, "a request must have no body"
	case len(rawPath(r)) > maxPathBytes:
		return http.StatusRequestURITooLong, fmt.Sprintf("the path is longer than the limit of %d bytes; attach a long list of values as a table", maxPathBytes)
	}
	return 0, ""
}

func hasToken(r *http.Request, token string) bool {
	_, given, _ := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(rest)
	}
	// Comparing hashes keeps the token's length secret too.
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// isLoopbackHost accepts a missing Host, which HTTP/1.0 allows and no browser sends.
func isLoopbackHost(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	address, _ := netip.ParseAddr(strings.Trim(host, "[]"))
	return host == "" || strings.EqualFold(strings.TrimSuffix(host, "."), "localhost") || address.IsLoopback()
}

type wrappingListener struct{ net.Listener }

func (l wrappingListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return connection{c}, nil
}

// connection adds what net/http has no setting for: a time limit on each write and not on
// a whole answer, and paths that are not valid URLs.
type connection struct{ net.Conn }

func (c connection) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

func (c connection) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	maskLonePercents(p[:n])
	return n, err
}
