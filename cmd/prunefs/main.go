// Prunefs is a read-only filesystem in which a path is a query over the tables of a data lake.
//
// This package is the commands and the daemon's life cycle; it knows nothing of Parquet.
// mount, serve, cat and query open the same views.Tree from the same options, and differ
// only in who reads from it.
//
// Go cannot fork, so mount goes to the background by starting the binary again
// (background.go). That process runs the mount (mounted.go) and answers the other commands
// on a socket that is named after the mount's device (control.go). There is no pid file or
// other state to go stale: the kernel's mount table says what is mounted. All of that is
// built only for Linux.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"prunefs/scan/store"
	"prunefs/views/suggest"
)

// version is set by the linker in a release.
var version string

// exitStatus is a failure that has already been explained.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func main() {
	err := run(os.Args)
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "prunefs:", err)
		os.Exit(1)
	}
}

func run(args []string) (err error) {
	if strings.HasPrefix(filepath.Base(args[0]), "mount.") || isMountFuseCall(args) {
		args, err = mountHelperArgs(args)
		if err != nil || args == nil {
			return err
		}
	}
	app := newApp()
	args, err = flagsFirst(app, args)
	if err != nil {
		return err
	}
	return app.Run(args)
}

func newApp() *cli.App {
	cli.VersionPrinter = func(c *cli.Context) {
		fmt.Fprintf(c.App.Writer, "prunefs %s (%s, %s/%s)\n", c.App.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
	}
	app := &cli.App{
		Name:      "prunefs",
		Usage:     "a read-only filesystem where a path is a query over Parquet, Delta Lake and Iceberg",
		UsageText: "prunefs COMMAND [flags] ARGUMENTS",
		Version:   buildVersion(),
		Description: `Examples:
  prunefs mount s3://lake/warehouse mnt
  cat mnt/flights/help
  head mnt/flights/select/carrier,dep_delay/where/dep_delay.gt.60/data.csv
  cat mnt/flights/order/dep_delay.desc/per/carrier/limit/3/data.txt
  cat mnt/orders/where/id.in/from/ids.txt/end/count
  cp mnt/flights/join/carrier/from/airlines.csv/end/as/named.xlsx .
  duckdb -c "from 'mnt/flights/group/carrier/agg/median.dep_delay/data.parquet'"
  prunefs query lake 'SELECT carrier, count(*) FROM flights GROUP BY carrier'
  prunefs serve lake

A path is TABLE/STEP/ARGUMENT/.../FILE, and every directory has a file named help.
  Steps: select drop with where or order limit offset group agg join leftjoin
         per unnest sample tz csv as files version asof ref changes rowgroup
         by meta parts hive
  Files: data.csv data.tsv data.jsonl data.parquet data.txt data.xlsx excel.csv
         schema.csv summary count snapshot explain analyze error help`,
		Commands:       append(mountCommands(), serveCommand(), catCommand(), queryCommand(), pathCommand(), completionCommand(), manualCommand()),
		Action:         rejectCommand,
		OnUsageError:   usageError,
		ExitErrHandler: func(*cli.Context, error) {}, // main reports every error
	}
	for _, command := range app.Commands {
		command.HideHelpCommand = true // or a source named "help" or "h" would run it
		command.OnUsageError = usageError
	}
	return app
}

func rejectCommand(c *cli.Context) error {
	if !c.Args().Present() {
		c.App.Writer = c.App.ErrWriter
		_ = cli.ShowAppHelp(c)
		return exitStatus(1)
	}
	var names []string
	for _, command := range c.App.Commands {
		names = append(names, command.Name)
	}
	word := store.Redact(c.Args().First())
	return usageError(c, fmt.Errorf("unknown command %q%s", word, suggest.DidYouMean(word, names)), false)
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%w\nSee '%s --help'", err, c.Command.HelpName)
}

// wrongArguments reports a command line with too few or too many arguments.
func wrongArguments(c *cli.Context) error {
	given := c.Args().Slice()
	for i, argument := range given {
		given[i] = redactArgument(argument)
	}
	return usageError(c, fmt.Errorf("%s takes %s, but was given %q", c.Command.Name, c.Command.ArgsUsage, given), false)
}

// redactArgument removes the credentials from a SOURCE or a NAME=SOURCE.
func redactArgument(argument string) string {
	if name, source, found := strings.Cut(argument, "="); found && !strings.Contains(name, "://") {
		return name + "=" + store.Redact(source)
	}
	return store.Redact(argument)
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "devel"
}
