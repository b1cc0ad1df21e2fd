package store

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"prunefs/scan/lazyregexp"
)

// Scheme returns the scheme of a URL in lower case, or "" for a plain path. Hadoop
// writes file:/PATH with one slash.
func Scheme(location string) string {
	scheme, rest, _ := strings.Cut(location, ":")
	scheme = strings.ToLower(scheme)
	isURL := strings.HasPrefix(rest, "//") || scheme == "file" && strings.HasPrefix(rest, "/")
	if !isURL || strings.Contains(scheme, "/") {
		return ""
	}
	return scheme
}

// IsLocal reports whether a location is a path on this machine.
func IsLocal(location string) bool { return Scheme(location) == "" || Scheme(location) == "file" }

// Absolute makes a plain path absolute. It leaves "" and URLs as they are.
func Absolute(location string) string {
	if full, err := filepath.Abs(location); err == nil && location != "" && Scheme(location) == "" {
		return full
	}
	return location
}

// Redact returns a location without the credentials that a URL can hold: a user and
// password, a signed query, a SAS token. Use it wherever a source is shown as it was written.
func Redact(location string) string {
	if IsLocal(location) {
		return location
	}
	scheme, rest, _ := strings.Cut(location, "://")
	web := strings.Contains(strings.ToLower(scheme), "http")
	// In a bucket's URL a "?" may be a wildcard or part of a key.
	if before, query, _ := strings.Cut(rest, "?"); web || IsSignedQuery(query) {
		rest = before
	}
	// In Azure's URLs the "@" follows a container's name, which has no colon.
	if user, host, found := strings.Cut(rest, "@"); found {
		authority, _, hasSlash := strings.Cut(user, "/")
		_, password, hasColon := strings.Cut(authority, ":")
		isPort := hasSlash && strings.Trim(password, "0123456789") == ""
		if web && !hasSlash || hasColon && !isPort {
			rest = host
		}
	}
	return scheme + "://" + rest
}

// IsSignedQuery reports whether the text after a URL's "?" holds a SAS token or a signature.
func IsSignedQuery(query string) bool {
	query = "&" + strings.ToLower(query)
	return strings.Contains(query, "&sig=") || strings.Contains(query, "signature=")
}

// ParseEndpoint checks a server's URL, and supplies a missing scheme: http for this
// machine, https for any other. The result has no slash at the end.
func ParseEndpoint(text string) (string, error) {
	if strings.Contains(text, "@") {
		return "", errors.New("the endpoint must not hold credentials; for S3, set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	full, hasScheme := text, strings.Contains(text, "://")
	if !hasScheme {
		full = "https://" + text
	}
	u, err := url.Parse(full)
	if err != nil || !isServerURL(u) {
		shown, _, _ := strings.Cut(text, "?")
		return "", fmt.Errorf("the endpoint %q is not a URL like https://host:port", shown)
	}
	if !hasScheme && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()) {
		u.Scheme = "http"
	}
	return strings.TrimSuffix(u.String(), "/"), nil
}

var hostName = lazyregexp.New(`^[\pL\pN_-]+(\.[\pL\pN_-]+)*\.?$`)

// isServerURL is stricter than url.Parse, which takes slips such as http:/host:9000 and
// host;9000 for the names of other servers.
func isServerURL(u *url.URL) bool {
	host := u.Hostname()
	_, addressErr := netip.ParseAddr(host)
	isName := hostName().MatchString(host) && strings.Trim(host, "0123456789.") != "" && !strings.EqualFold(host, "http") && !strings.EqualFold(host, "https")
	port, portErr := strconv.ParseUint(u.Port(), 10, 16)
	hasGoodPort := portErr == nil && port > 0 || u.Port() == "" && !strings.HasSuffix(u.Host, ":")
	return (u.Scheme == "http" || u.Scheme == "https") && (isName || addressErr == nil) && hasGoodPort &&
		!u.ForceQuery && u.RawQuery == "" && u.Fragment == "" && !strings.ContainsAny(u.Path, " :")
}
