package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"prunefs/views/grammar"
)

func pathCommand() *cli.Command {
	return &cli.Command{
		Name:      "path",
		Usage:     "print the directory path of an SQL query, in the safest spelling",
		ArgsUsage: "'SELECT ...'",
		Description: `Examples:
  prunefs path 'SELECT a, b FROM flights WHERE x > 60 ORDER BY a LIMIT 5'
  cat "mnt/$(prunefs path "SELECT * FROM flights WHERE carrier = 'AA'")/data.csv"`,
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 {
				return usageError(c, fmt.Errorf("path takes one query in quotes, but was given %d arguments", c.NArg()), false)
			}
			path, err := grammar.PathOf(c.Args().First())
			if err != nil {
				return err
			}
			_, err = fmt.Println(path)
			return err
		},
	}
}
