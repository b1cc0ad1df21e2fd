package main

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/urfave/cli/v2"

	"prunefs/mountopts"
	"prunefs/views"
	"prunefs/views/web"
)

const (
	// requestGrace is how long running requests get to end after a signal.
	requestGrace = 5 * time.Second
	// spareProcessors lets requests be answered while every thread scans.
	spareProcessors = 2
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:      "serve",
		Usage:     "give the same tree over HTTP, with a page for browsers; FUSE is not needed",
		ArgsUsage: "[SOURCE]",
		Description: `A URL's path is a view's path. It stays in the foreground until it is stopped.

Examples:
  prunefs serve lake
  curl localhost:8080/flights/where/dep_delay.gt.60/data.csv
  prunefs serve --config lake.toml --listen :8443 --token-file token --tls-cert cert.pem --tls-key key.pem`,
		Flags: mountopts.Flags(mountopts.Serve),
		Action: func(c *cli.Context) error {
			if c.NArg() > 1 || c.NArg() == 1 && c.Args().First() == "" {
				return wrongArguments(c)
			}
			_, options, err := readOptions(c, c.Args().First())
			if err != nil {
				return err
			}
			return serve(c.Context, options)
		},
	}
}

// serve answers HTTP requests until a signal comes.
func serve(ctx context.Context, options *mountopts.Options) error {
	if _, err := startLog(options, options.LogFile); err != nil {
		return err
	}
	server, err := listen("--listen", options.Listen, options)
	if err != nil {
		return err
	}
	config := treeConfig(options)
	config.Shared = true
	return runDaemon(ctx, options, config, func(stopping context.Context, tree *views.Tree, _ *activity) error {
		runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), options.Threads+spareProcessors))
		failed := make(chan error, 1)
		go func() { failed <- server.Serve(web.NewHandler(tree, buildVersion())) }()
		slog.Info("serving", "url", server.URL, "version", buildVersion())
		select {
		case err := <-failed:
			return err
		case <-stopping.Done():
		}
		server.Stop(requestGrace)
		slog.Info("stopped")
		return nil
	})
}

// listen takes the address that a flag gives, under the options' token and certificate.
func listen(flag, address string, options *mountopts.Options) (*web.Server, error) {
	access := web.Access{CertFile: options.TLSCert, KeyFile: options.TLSKey}
	if options.TokenFile != "" {
		token, err := mountopts.ReadToken(options.TokenFile)
		if err != nil {
			return nil, err
		}
		access.Token = token
	}
	server, err := web.Listen(address, access)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return server, nil
}
