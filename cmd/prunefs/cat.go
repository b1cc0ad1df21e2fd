package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"prunefs/mountopts"
	"prunefs/views"
)

func catCommand() *cli.Command {
	return &cli.Command{
		Name:      "cat",
		Usage:     "write one file of the tree to standard output, with no mount",
		ArgsUsage: "[SOURCE] PATH",
		Description: `PATH starts at the root of what would be the mount. FUSE is not needed.

Examples:
  prunefs cat lake flights/where/dep_delay.gt.60/data.csv
  prunefs cat flights.parquet schema.csv
  prunefs cat s3://lake/events version/12/data.parquet > events.parquet`,
		Flags: mountopts.Flags(false),
		Action: func(c *cli.Context) error {
			options, path, err := optionsAndTarget(c)
			if err != nil {
				return err
			}
			return profiled(func() error { return cat(c.Context, options, path) })
		},
	}
}

func cat(ctx context.Context, options *mountopts.Options, path string) error {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the one error that matters is returned
	signal.Ignore(syscall.SIGPIPE)
	tree, done, err := openTree(ctx, options)
	if err != nil {
		return err
	}
	defer done()
	entry, err := findFile(ctx, tree, path)
	if err != nil {
		return err
	}
	// A pipe holds 64 KiB by default, which costs a context switch for each. Other files refuse.
	_, _ = unix.FcntlInt(uintptr(syscall.Stdout), unix.F_SETPIPE_SZ, 1<<20)
	var output io.Writer = os.Stdout
	report := func(_, _ int64) {}
	if term.IsTerminal(syscall.Stderr) {
		line := newProgressLine(os.Stderr)
		defer line.end()
		report = line.report
		if term.IsTerminal(syscall.Stdout) {
			output = line.endedBy(output)
		}
	}
	err = tree.Spool().WriteTo(ctx, entry.File, output, report)
	if errors.Is(err, syscall.EPIPE) && isOutputError(err) {
		return nil // the reader has all that it wants, as in `| head`
	}
	return err
}

// isOutputError tells a closed standard output from a broken connection to a source.
func isOutputError(err error) bool {
	failure, ok := errors.AsType[*os.PathError](err)
	return ok && failure.Path == os.Stdout.Name()
}

func findFile(ctx context.Context, tree *views.Tree, path string) (views.Entry, error) {
	segments := slices.DeleteFunc(strings.Split(path, "/"), func(s string) bool { return s == "" || s == "." })
	entry, err := tree.Lookup(ctx, segments)
	if err != nil || !entry.Dir {
		return entry, err
	}
	if file, err := tree.Lookup(ctx, append(segments, "schema.csv")); err != nil && !errors.Is(err, views.ErrNotFound) {
		return file, err
	}
	return entry, fmt.Errorf("%s is a directory; name a file, such as %s", path, strings.Join(append(segments, "data.csv"), "/"))
}
