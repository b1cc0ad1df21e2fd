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
		Flags: mountopts.Flags(mountopts.Print),
		Action: func(c *cli.Context) error {
			_, options, path, err := optionsAndTarget(c)
			if err != nil {
				return err
			}
			return printFile(c.Context, options, func(context.Context, *views.Tree) (string, error) { return path, nil })
		},
	}
}

// printFile opens a tree, and writes the file that choose names to standard output.
func printFile(ctx context.Context, options *mountopts.Options, choose func(context.Context, *views.Tree) (string, error)) error {
	slog.SetDefault(slog.New(slog.DiscardHandler)) // the one error that matters is returned
	signal.Ignore(syscall.SIGPIPE)
	return profiled(func() error {
		tree, done, err := openTree(ctx, treeConfig(options))
		if err != nil {
			return err
		}
		defer done()
		path, err := choose(ctx, tree)
		if err != nil {
			return err
		}
		return cat(ctx, tree, path)
	})
}

func cat(ctx context.Context, tree *views.Tree, path string) error {
	entry, err := findFile(ctx, tree, path)
	if err != nil {
		return err
	}
	widenPipe()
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
