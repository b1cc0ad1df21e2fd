//go:build linux

package main

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"prunefs/mountopts"
)

// changeTimeout is how long the sources of a change may take to answer.
const changeTimeout = 2 * time.Minute

// change is what attach, detach or reload asks of a daemon.
type change struct {
	Attach  map[string]mountopts.Attachment
	Replace bool
	Detach  []string
	Reload  bool
}

// changeReply is the daemon's answer. Error is empty if the change was made.
type changeReply struct{ Error string }

const changeRules = `Only the user who mounted, and root, may do this. Open files finish on what they opened.
A change that cannot work is refused, and leaves the mount as it was.`

func attachCommand() *cli.Command {
	return &cli.Command{
		Name:      "attach",
		Usage:     "add tables to a running mount",
		ArgsUsage: "MOUNTPOINT NAME=SOURCE...",
		Description: changeRules + `
The daemon reads the source, with its own user and credentials.

Examples:
  prunefs attach mnt events=s3://lake/events --profile analytics
  prunefs attach mnt --replace vip=vip.csv`,
		Flags: append([]cli.Flag{&cli.BoolFlag{Name: "replace", Usage: "replace a table that is attached under the same name", DisableDefaultText: true}},
			mountopts.TableFlags()...),
		Action: func(c *cli.Context) error {
			if c.NArg() < 2 {
				return wrongArguments(c)
			}
			tables, err := mountopts.ReadAttachments(c, c.Args().Tail())
			if err != nil {
				return err
			}
			return requestChange(c.Args().First(), change{Attach: tables, Replace: c.Bool("replace")})
		},
	}
}

func detachCommand() *cli.Command {
	return &cli.Command{
		Name:        "detach",
		Usage:       "remove attached tables or named views from a running mount",
		ArgsUsage:   "MOUNTPOINT NAME...",
		Description: changeRules + "\n\nExample:\n  prunefs detach mnt events",
		Action: func(c *cli.Context) error {
			if c.NArg() < 2 {
				return wrongArguments(c)
			}
			names := c.Args().Tail()
			for i, name := range names {
				names[i] = strings.TrimSuffix(name, "/") // as a shell completes it
			}
			return requestChange(c.Args().First(), change{Detach: names})
		},
	}
}

func reloadCommand() *cli.Command {
	return &cli.Command{
		Name:      "reload",
		Usage:     "have a running mount read its config file again",
		ArgsUsage: "MOUNTPOINT",
		Description: changeRules + `
The source, the tables and their settings, the named views and the log level may change.

Example:
  prunefs reload mnt`,
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 {
				return wrongArguments(c)
			}
			return requestChange(c.Args().First(), change{Reload: true})
		},
	}
}

func requestChange(mountPoint string, c change) error {
	mount, err := mountAt(mountPoint)
	if err != nil {
		return err
	}
	var encoded strings.Builder // by gob, which keeps the bytes of a file name that is not UTF-8
	if err := gob.NewEncoder(&encoded).Encode(c); err != nil {
		return err
	}
	answer, err := exchange(mount, askChange+encoded.String())
	if err != nil {
		return err
	}
	var reply changeReply
	if err := json.Unmarshal(answer, &reply); err != nil || reply.Error == "" {
		return err
	}
	return errors.New(reply.Error + "\nThe mount is unchanged.")
}

// change makes a change for a user, or none of it.
func (m *runningMount) change(c change, uid int) changeReply {
	m.changing.Lock()
	defer m.changing.Unlock()
	log := slog.With("user", userName(uid))
	switch {
	case c.Reload:
		log = log.With("command", "reload")
	case c.Attach != nil:
		log = log.With("command", "attach", "names", strings.Join(slices.Sorted(maps.Keys(c.Attach)), ","))
	default:
		log = log.With("command", "detach")
	}
	if err := m.apply(c); err != nil {
		log.Warn("change refused", "error", err)
		return changeReply{Error: err.Error()}
	}
	if c.Detach != nil { // only now are they known to be names, and not a URL with a password
		log = log.With("names", strings.Join(c.Detach, ","))
	}
	log.Info("changed")
	return changeReply{}
}

func (m *runningMount) apply(c change) (err error) {
	next := *m.request.Load()
	switch {
	case c.Reload:
		if next.hides(next.Input.ConfigPath()) {
			return fmt.Errorf("the config file %s is hidden under the mount", next.Input.ConfigPath())
		}
		next.Input, err = next.Input.Reload()
	case c.Attach != nil:
		next.Input, err = next.Input.Attach(c.Attach, c.Replace)
	default:
		next.Input, err = next.Input.Detach(c.Detach)
	}
	if err != nil {
		return err
	}
	next.Options, err = next.Input.Options()
	if err != nil {
		return err
	}
	if err := next.checkPaths(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), changeTimeout)
	defer cancel()
	if err := m.tree.Reconfigure(ctx, next.treeConfig()); err != nil {
		return err
	}
	m.request.Store(&next)
	m.log.level.Set(next.Options.LogLevel)
	return nil
}
