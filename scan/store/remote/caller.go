package remote

import (
	"context"
	"net/http"

	"prunefs/scan/store"
)

// Caller makes the requests of a server that is no store, such as a catalog, with the limits,
// retries and messages of a bucket. It follows no redirect, and may be used in parallel.
type Caller struct {
	*Client
	requester requester
}

// NewCaller returns the Caller of a server, whose name is for messages.
func NewCaller(registry *store.Registry, server string, access Access, connections *http.Transport) *Caller {
	return &Caller{
		Client:    newClient(connections, registry.Connections(), NoRedirects),
		requester: requester{Access: access, server: server, policy: registry.Retry},
	}
}

// Call runs request until it succeeds or the policy gives up. It must use the Caller's Client
// with the context that it is given, and fail as a method of a Service does.
func (c *Caller) Call(ctx context.Context, request func(context.Context, store.Credentials) error) error {
	return c.requester.do(ctx, func(ctx context.Context, credentials store.Credentials) (bool, error) {
		return false, request(ctx, credentials)
	})
}

// StandardClient is the Caller's Client for a library that takes no other type.
func (c *Caller) StandardClient() *http.Client { return &c.http }
