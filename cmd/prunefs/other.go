//go:build !linux

package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"prunefs/mountopts"
)

// mountCommands has only a mount that says what to use instead.
func mountCommands() []*cli.Command {
	return []*cli.Command{{
		Name: "mount", Usage: "needs Linux; use serve", Flags: mountopts.Flags(mountopts.Mount),
		Action: func(*cli.Context) error {
			return errors.New("mounting needs Linux; use 'prunefs serve', which gives the same tree over HTTP")
		},
	}}
}

func widenPipe() {}

func calmMonitor() {}
