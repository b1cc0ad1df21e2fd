package mountopts

import (
	"fmt"
	"slices"
	"strings"

	"prunefs/views/suggest"

	"github.com/urfave/cli/v2"
)

// Flags returns the flags of a command that reads sources. Those that only concern
// a mount are accepted by any other too, but left out of its help.
func Flags(mounts bool) []cli.Flag {
	var flags []cli.Flag
	for _, s := range settings {
		hidden := s.is(isMountOnly) && !mounts
		switch {
		case s.is(isSwitch):
			flags = append(flags, &cli.BoolFlag{Name: s.name, Usage: s.usage, Hidden: hidden,
				DefaultText: s.initial, DisableDefaultText: s.initial == ""})
		case s.is(isRepeatable):
			flags = append(flags, repeatable(s.name, s.usage, hidden))
		default:
			flags = append(flags, &cli.StringFlag{Name: s.name, Usage: s.usage, Hidden: hidden, DefaultText: s.initial})
		}
	}
	return append(flags, repeatable("o", "the same settings as mount `OPTIONS`: cache_size=2GiB,allow_other", false))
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

// Load returns the options of a command that has Flags. Its source argument may be empty.
func Load(command *cli.Context, source string) (*Options, error) {
	var given []assignment
	for _, list := range *command.Generic("o").(*uses) {
		options, err := parseMountOptions(list)
		if err != nil {
			return nil, err
		}
		given = append(given, options...)
	}
	for _, s := range settings {
		if !command.IsSet(s.name) {
			continue
		}
		texts := []string{command.String(s.name)}
		if s.is(isRepeatable) {
			texts = *command.Generic(s.name).(*uses)
		}
		for _, text := range texts {
			given = append(given, assignment{setting: s, text: text, origin: "--" + s.name})
		}
	}
	return resolve(source, given)
}

// fstabWords are the options that mount(8) passes to every filesystem. None changes
// a mount that is always read-only and holds no devices or programs.
var fstabWords = strings.Fields(`defaults ro rw auto noauto user users nouser owner group nofail _netdev
	suid nosuid dev nodev exec noexec sync async dirsync atime noatime diratime nodiratime relatime
	norelatime strictatime nostrictatime lazytime nolazytime silent loud nonempty comment`)

func parseMountOptions(list string) ([]assignment, error) {
	var given []assignment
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
			given[len(given)-1].text += "," + name
		case s == nil:
			return nil, fmt.Errorf("unknown mount option %q%s", name, hint)
		case !hasValue && !s.is(isSwitch):
			return nil, fmt.Errorf("-o %s needs a value: %s=VALUE", name, name)
		default:
			if !hasValue {
				text = "true"
			}
			given = append(given, assignment{setting: s, text: text, origin: "-o " + name})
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
