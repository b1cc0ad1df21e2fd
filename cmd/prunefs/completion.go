package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:      "completion",
		Usage:     "print a completion script for a shell",
		ArgsUsage: "bash|zsh|fish",
		Description: `Examples:
  source <(prunefs completion bash)
  prunefs completion zsh > ~/.zfunc/_prunefs
  prunefs completion fish > ~/.config/fish/completions/prunefs.fish`,
		Action: func(c *cli.Context) (err error) {
			var script string
			switch strings.Join(c.Args().Slice(), " ") {
			case "bash":
				script = completionScript(bashCompletion, c.App)
			case "zsh":
				script = completionScript(zshCompletion, c.App)
			case "fish":
				script, err = c.App.ToFishCompletion()
			default:
				err = wrongArguments(c)
			}
			if err == nil {
				_, err = fmt.Print(script)
			}
			return err
		},
	}
}

// completionScript fills in the commands and a `case` arm with the flags of each. The
// script is static, as the library's own would run the half-typed command to ask it.
func completionScript(template string, app *cli.App) string {
	var names []string
	var arms strings.Builder
	for _, command := range app.VisibleCommands() {
		names = append(names, command.Name)
		fmt.Fprintf(&arms, "    %s) flags='%s' ;;\n", command.Name, strings.Join(flagWords(command), " "))
	}
	return strings.NewReplacer("COMMANDS", strings.Join(names, " "), "ARMS\n", arms.String()).Replace(template)
}

const bashCompletion = `_prunefs() {
  local word=${COMP_WORDS[COMP_CWORD]} flags= choices=
  case ${COMP_WORDS[1]} in
ARMS
  esac
  if ((COMP_CWORD == 1)); then
    choices='COMMANDS --help --version'
  elif [[ $word == -* ]]; then
    choices=$flags
  elif [[ ${COMP_WORDS[1]} == completion ]]; then
    choices='bash zsh fish'
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _prunefs prunefs
`

const zshCompletion = `#compdef prunefs
_prunefs() {
  local flags
  case $words[2] in
ARMS
  esac
  if ((CURRENT == 2)); then
    compadd -- COMMANDS --help --version
  elif [[ $PREFIX == -* ]]; then
    compadd -- ${=flags}
  elif [[ $words[2] == completion ]]; then
    compadd bash zsh fish
  else
    _files
  fi
}
if [[ $funcstack[1] == _prunefs ]]; then _prunefs "$@"; else compdef _prunefs prunefs; fi
`
