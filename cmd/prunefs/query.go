package main

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"prunefs/mountopts"
	"prunefs/scan/store"
	"prunefs/views"
	"prunefs/views/grammar"
	"prunefs/views/route"
)

const queryFormats = "csv, tsv, jsonl, parquet, xlsx or txt"

func queryCommand() *cli.Command {
	return &cli.Command{
		Name:      "query",
		Usage:     "run an SQL query and print its rows, with no mount",
		ArgsUsage: "[SOURCE] 'SELECT ...'",
		Description: `It is path and cat in one, and knows the columns of the tables that it joins.

Examples:
  prunefs query lake 'SELECT carrier, median(dep_delay) FROM flights GROUP BY carrier'
  prunefs query lake 'SELECT name, count(*) FROM flights JOIN airlines.csv USING (carrier) GROUP BY name'
  prunefs query flights.parquet 'SELECT * FROM flights WHERE dep_delay > 60' --format xlsx > late.xlsx`,
		Flags: append([]cli.Flag{&cli.StringFlag{Name: "format", Usage: "print `FORMAT`: " + queryFormats, DefaultText: "txt on a terminal, else csv"}},
			mountopts.Flags(mountopts.Print)...),
		Action: func(c *cli.Context) error {
			if c.NArg() > 2 {
				return usageError(c, fmt.Errorf("query takes a source and one query in quotes, but was given %d arguments", c.NArg()), false)
			}
			if c.NArg() == 2 && isSelect(c.Args().First()) && !isSelect(c.Args().Get(1)) {
				return usageError(c, errors.New("the source comes first, and then the query"), false)
			}
			_, options, statement, err := optionsAndTarget(c)
			if err != nil {
				return err
			}
			format, err := queryFormat(c.String("format"), term.IsTerminal(syscall.Stdout))
			if err != nil {
				return err
			}
			return printFile(c.Context, options, func(ctx context.Context, tree *views.Tree) (string, error) {
				if err := nameSource(ctx, tree, treeConfig(options), statement); err != nil {
					return "", err
				}
				directory, err := grammar.Catalog(func(path string) ([]string, error) { return columnsOf(ctx, tree, path) }).PathOf(statement)
				return directory + "/@data." + format, err
			})
		},
	}
}

func isSelect(argument string) bool {
	words := strings.Fields(argument)
	return len(words) > 1 && strings.EqualFold(words[0], "select")
}

func queryFormat(asked string, toTerminal bool) (string, error) {
	switch format := strings.ToLower(asked); {
	case format == "" && toTerminal:
		return "txt", nil
	case format == "":
		return "csv", nil
	case !slices.Contains([]string{"csv", "tsv", "jsonl", "parquet", "xlsx", "txt"}, format):
		return "", fmt.Errorf("--format: %q is not %s", asked, queryFormats)
	case toTerminal && (format == "parquet" || format == "xlsx"):
		return "", fmt.Errorf("%s is not for a terminal; add > FILE.%[1]s", format)
	default:
		return format, nil
	}
}

// nameSource lets a query call its source by name, as in FROM flights or FROM 'flights.parquet'.
// The source is the root, for which a path has no name.
func nameSource(ctx context.Context, tree *views.Tree, config views.Config, statement string) error {
	file := path.Base(store.Redact(store.Absolute(config.Source)))
	stem, _, _ := strings.Cut(file, ".")
	if stem == "" || !strings.Contains(statement, stem) {
		return nil
	}
	root, err := tree.Describe(ctx, nil)
	if err != nil || root.IsLake {
		return err
	}
	for _, name := range []string{stem, file} {
		if strings.Contains(statement, name) && !slices.Contains(root.Names, name) {
			config.Tables[name] = []string{config.Source}
		}
	}
	return tree.Reconfigure(ctx, config)
}

func columnsOf(ctx context.Context, tree *views.Tree, path string) (names []string, err error) {
	view, err := tree.Describe(ctx, route.Split(path))
	for _, field := range view.Fields {
		names = append(names, field.Name)
	}
	return names, errors.Join(err, view.Problem)
}
