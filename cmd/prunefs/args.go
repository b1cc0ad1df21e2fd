package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"prunefs/mountopts"
	"prunefs/views/suggest"
)

// flagsFirst moves a command's flags ahead of its arguments, since package flag
// stops at the first argument.
func flagsFirst(app *cli.App, args []string) ([]string, error) {
	if len(args) < 2 || app.Command(args[1]) == nil {
		return args, nil
	}
	command := app.Command(args[1])
	takesValue := map[string]bool{"help": false, "h": false}
	for _, flag := range command.Flags {
		_, isSwitch := flag.(*cli.BoolFlag)
		for _, name := range flag.Names() {
			takesValue[name] = !isSwitch
		}
	}
	var flags, arguments []string
	for rest := args[2:]; len(rest) > 0; rest = rest[1:] {
		arg := rest[0]
		if arg == "--" {
			arguments = append(arguments, rest[1:]...)
			break
		}
		name, _, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		needsValue, known := takesValue[name]
		switch {
		case !strings.HasPrefix(arg, "-") || arg == "-" || strings.HasPrefix(arg, "-- "): // the last is an SQL comment
			arguments = append(arguments, arg)
		case !known && strings.HasPrefix(arg, "-o") && takesValue["o"]:
			flags = append(flags, "-o", arg[2:])
		case !known:
			return nil, unknownFlag(command, name)
		case !hasValue && needsValue && (len(rest) == 1 || strings.HasPrefix(rest[1], "--")):
			return nil, fmt.Errorf("%s needs a value", arg)
		case !hasValue && len(rest) > 1 && (needsValue || rest[1] == "true" || rest[1] == "false"):
			flags, rest = append(flags, arg+"="+rest[1]), rest[1:]
		default:
			flags = append(flags, arg)
		}
	}
	if slices.Contains(flags, "--help") || slices.Contains(flags, "-h") {
		return []string{args[0], args[1], "--help"}, nil
	}
	return slices.Concat(args[:2], flags, []string{"--"}, arguments), nil
}

func unknownFlag(command *cli.Command, name string) error {
	hint := suggest.DidYouMean("--"+name, flagWords(command))
	return fmt.Errorf("unknown flag --%s%s\nSee 'prunefs %s --help'", name, hint, command.Name)
}

// flagWords returns a command's flags as they are typed.
func flagWords(command *cli.Command) []string {
	var words []string
	for _, flag := range command.VisibleFlags() {
		if name := flag.Names()[0]; len(name) > 1 {
			words = append(words, "--"+name)
		}
	}
	return words
}

// isMountFuseCall recognises how mount.fuse starts a filesystem of type
// fuse.prunefs: `prunefs SOURCE MOUNTPOINT -o OPTIONS`.
func isMountFuseCall(args []string) bool {
	return len(args) == 5 && args[3] == "-o" && newApp().Command(args[1]) == nil &&
		(strings.HasPrefix(args[4], "rw") || strings.HasPrefix(args[4], "ro"))
}

// mountHelperArgs translates what mount(8) passes to mount.prunefs into a mount
// command. It returns nil if mount(8) asks for a dry run.
func mountHelperArgs(args []string) ([]string, error) {
	translated := []string{"prunefs", "mount"}
	var arguments []string
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		switch arg := rest[0]; {
		case arg == "-f":
			return nil, nil
		case arg == "-n" || arg == "-s" || arg == "-v": // no mtab, sloppy, verbose
		case arg == "-t" && len(rest) > 1:
			rest = rest[1:]
		case arg == "-o" && len(rest) > 1:
			translated, rest = append(translated, arg, rest[1]), rest[1:]
		case strings.HasPrefix(arg, "-"):
			translated = append(translated, arg)
		default:
			arguments = append(arguments, arg)
		}
	}
	if len(arguments) != 2 {
		return nil, errors.New("usage: mount.prunefs SOURCE MOUNTPOINT [-o OPTIONS]")
	}
	if arguments[0] == noSource {
		arguments = arguments[1:]
	}
	return append(translated, arguments...), nil
}

// optionsAndTarget reads a command line of the form [flags] [SOURCE] TARGET.
func optionsAndTarget(c *cli.Context) (_ mountopts.Input, _ *mountopts.Options, target string, _ error) {
	args := c.Args().Slice()
	if len(args) < 1 || len(args) > 2 || slices.Contains(args, "") {
		return mountopts.Input{}, nil, "", wrongArguments(c)
	}
	source := ""
	if len(args) == 2 {
		source = args[0]
	}
	input, options, err := readOptions(c, source)
	return input, options, args[len(args)-1], err
}

// readOptions returns what a command was given, and what that comes to.
func readOptions(c *cli.Context, source string) (mountopts.Input, *mountopts.Options, error) {
	input, err := mountopts.Read(c, source)
	if err != nil {
		return input, nil, err
	}
	options, err := input.Options()
	if errors.Is(err, mountopts.ErrNoSource) {
		err = usageError(c, fmt.Errorf("%w\nUsage: %s [flags] %s", err, c.Command.HelpName, c.Command.ArgsUsage), false)
	}
	return input, options, err
}

// noSource stands for a missing source in fstab and in the mount table.
const noSource = "none"
