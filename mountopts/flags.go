package mountopts

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"prunefs/views/suggest"
)

// Command is a kind of command that reads sources.
type Command uint8

// The kinds of command.
const (
	Mount Command = iota
	Serve
	Print // writes one file and ends, as cat and query do
)

func (c Command) heeds(s *setting) bool {
	switch c {
	case Mount:
		return !s.is(isServeOnly)
	case Serve:
		return !s.is(isMountOnly)
	}
	return !s.is(isMountOnly | isServeOnly | isDaemonOnly)
}

// Flags returns the flags of a command. It accepts those of the other kinds too, so that
// they can share options, but leaves them out of its help.
func Flags(command Command) []cli.Flag {
	var flags []cli.Flag
	for _, s := range settings {
		flags = append(flags, s.flag(!command.heeds(s)))
	}
	return append(flags, repeatable("o", "the same settings as mount `OPTIONS`: cache_size=2GiB,allow_other", false))
}

// TableFlags returns the flags that may differ between tables. Their defaults are the mount's.
func TableFlags() []cli.Flag {
	var flags []cli.Flag
	for _, s := range settings {
		if s.is(isPerTable) {
			flags = append(flags, (&setting{name: s.name, usage: s.usage, traits: s.traits}).flag(false))
		}
	}
	return flags
}

func (s *setting) flag(hidden bool) cli.Flag {
	switch {
	case s.is(isSwitch):
		return &cli.BoolFlag{Name: s.name, Usage: s.usage, Hidden: hidden, DefaultText: s.initial, DisableDefaultText: s.initial == ""}
	case s.is(isRepeatable):
		return repeatable(s.name, s.usage, hidden)
	}
	return &cli.StringFlag{Name: s.name, Usage: s.usage, Hidden: hidden, DefaultText: s.initial}
}

// uses collects a flag's values whole, where cli.StringSlice would split them at commas.
type uses []string

func (u *uses) String() string { return strings.Join(*u, " ") }

func (u *uses) Set(text string) error {
	*u = append(*u, text)
	return nil
}

func repeatable(name, usage string, hidden bool) cli.Flag {
	return &cli.GenericFlag{Name: name, Usage: usage, Hidden: hidden, Value: &uses{}}
}

// Read returns the input of a command that has Flags. Its source argument may be empty.
func Read(command *cli.Context, source string) (Input, error) {
	in := Input{Source: source}
	for _, list := range *command.Generic("o").(*uses) {
		options, err := parseMountOptions(list)
		if err != nil {
			return in, err
		}
		in.Flags = append(in.Flags, options...)
	}
	in.Flags = append(in.Flags, givenFlags(command)...)
	if slices.ContainsFunc(in.Flags, func(flag Flag) bool { return flag.Name == configSetting }) {
		return in.withConfig()
	}
	return in, nil
}

func givenFlags(command *cli.Context) []Flag {
	var given []Flag
	for _, s := range settings {
		if !command.IsSet(s.name) {
			continue
		}
		texts := []string{command.String(s.name)}
		if s.is(isRepeatable) {
			texts = *command.Generic(s.name).(*uses)
		}
		for _, text := range texts {
			given = append(given, Flag{Name: s.name, Text: text, Origin: "--" + s.name})
		}
	}
	return given
}

// fstabWords are the options that mount(8) passes to every filesystem. None changes
// a mount that is always read-only and holds no devices or programs.
var fstabWords = strings.Fields(`defaults ro rw auto noauto user users nouser owner group nofail _netdev
	suid nosuid dev nodev exec noexec sync async dirsync atime noatime diratime nodiratime relatime
	norelatime strictatime nostrictatime lazytime nolazytime silent loud nonempty comment`)

func parseMountOptions(list string) ([]Flag, error) {
	var given []Flag
	inList := false // the option before was streamers or listers, which a bare word continues
	for _, option := range splitOptions(list) {
		name, text, hasValue := strings.Cut(option, "=")
		name = strings.TrimSpace(name)
		s := findSetting(name)
		hint := suggest.DidYouMean(name, settingKeys())
		switch {
		case name == "" && !hasValue || slices.Contains(fstabWords, name) || strings.HasPrefix(canonical(name), "x-"):
			inList = false
		case s == nil && inList && !hasValue && !strings.Contains(hint, "_"): // not a misspelt allow_other
			given[len(given)-1].Text += "," + name
		case s == nil:
			return nil, fmt.Errorf("unknown mount option %q%s", name, hint)
		case !hasValue && !s.is(isSwitch):
			return nil, fmt.Errorf("-o %s needs a value: %s=VALUE", name, name)
		default:
			if !hasValue {
				text = "true"
			}
			given = append(given, Flag{Name: s.name, Text: text, Origin: "-o " + name})
			inList = s.is(isRepeatable) && s.name != tableSetting
		}
	}
	return given, nil
}

// splitOptions splits at commas. Double quotes protect one, as for mount(8), and so
// does a backslash, as for other FUSE filesystems.
func splitOptions(list string) []string {
	var options []string
	var option []byte
	quoted := false
	for i := 0; i < len(list); i++ {
		switch {
		case strings.HasPrefix(list[i:], `\,`):
			option = append(option, ',')
			i++
		case list[i] == '"':
			quoted = !quoted
		case list[i] == ',' && !quoted:
			options, option = append(options, string(option)), nil
		default:
			option = append(option, list[i])
		}
	}
	return append(options, string(option))
}
