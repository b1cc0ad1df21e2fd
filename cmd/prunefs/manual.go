package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

func manualCommand() *cli.Command {
	return &cli.Command{
		Name:        "man",
		Usage:       "print the manual page, in roff",
		ArgsUsage:   "no arguments",
		UsageText:   "prunefs man",
		Description: "Example:\n  prunefs man | man -l -",
		Action: func(c *cli.Context) error {
			if c.Args().Present() {
				return wrongArguments(c)
			}
			_, err := fmt.Print(manualPage(c.App))
			return err
		},
	}
}

// manualPage is made from the commands' definitions, as --help is. The library's own page
// would leave out their descriptions and examples.
func manualPage(app *cli.App) string {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH PRUNEFS 1 \"\" \"prunefs %s\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\nprunefs \\- %s\n", app.Version, roff(app.Usage))
	fmt.Fprintf(&page, ".SH SYNOPSIS\n%s\n.SH DESCRIPTION\n%s.SH COMMANDS\n", roff(app.UsageText), roffParagraphs(app.Description))
	var flags strings.Builder
	described := map[string]bool{}
	for _, command := range app.VisibleCommands() {
		if command.Name == "help" {
			continue
		}
		usage := command.UsageText
		if usage == "" {
			usage = "prunefs " + command.Name + " " + command.ArgsUsage
		}
		fmt.Fprintf(&page, ".SS %s\n%s.\n%s", roff(usage), roff(strings.ToUpper(command.Usage[:1])+command.Usage[1:]), roffParagraphs(command.Description))
		var names []string
		for _, flag := range command.VisibleFlags() {
			form, meaning, _ := strings.Cut(flag.String(), "\t")
			name := strings.Fields(form)[0]
			if flag == cli.HelpFlag {
				continue
			}
			names = append(names, name)
			if !described[name] {
				fmt.Fprintf(&flags, ".TP\n\\fB%s\\fR\n%s\n", roff(form), roff(meaning))
			}
			described[name] = true
		}
		if len(names) > 0 {
			fmt.Fprintf(&page, ".PP\nOptions: %s.\n", roff(strings.Join(names, ", ")))
		}
	}
	fmt.Fprintf(&page, ".SH OPTIONS\n%s.SH EXIT STATUS\n0 on success, and 1 on any failure.\n", &flags)
	page.WriteString(".SH SEE ALSO\nThe manual in share/doc/prunefs/docs, and the file \\fBhelp\\fR in any directory of a mount.\n")
	return page.String()
}

// roffParagraphs fills a help text's lines, but keeps those that are indented as they are.
func roffParagraphs(text string) string {
	var page strings.Builder
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		page.WriteString(".PP\n")
		for line := range strings.SplitSeq(paragraph, "\n") {
			if strings.HasPrefix(line, " ") {
				fmt.Fprintf(&page, ".nf\n%s\n.fi\n", roff(line))
			} else {
				fmt.Fprintln(&page, roff(line))
			}
		}
	}
	return page.String()
}

// roff keeps a line from being read as a request, and its signs from being made typographic.
func roff(line string) string {
	return `\&` + strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "~", `\(ti`).Replace(line)
}
