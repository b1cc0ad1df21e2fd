//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"prunefs/scan/store"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name:      "status",
		Usage:     "show a mount's scans and who caused them, its caches and its recent errors",
		ArgsUsage: "MOUNTPOINT",
		Description: `Only the user who mounted, and root, may ask.

Examples:
  watch prunefs status mnt
  prunefs status --json mnt | jq '.recent_scans | max_by(.bytes_read)'`,
		Flags: []cli.Flag{&cli.BoolFlag{Name: "json", Usage: "print one JSON object, which also has the latest ended scans", DisableDefaultText: true}},
		Action: func(c *cli.Context) error {
			mount, err := mountOfArgument(c)
			if err != nil {
				return err
			}
			question := askStatus
			if c.Bool("json") {
				question = askStatusJSON
			}
			answer, err := exchange(mount, question)
			if err == nil {
				_, err = os.Stdout.Write(answer)
			}
			return err
		},
	}
}

// mountStatus is what status --json prints. Programs rely on its names, so they only grow.
type mountStatus struct {
	Mount   string              `json:"mount"`
	Source  string              `json:"source"`
	Tables  map[string][]string `json:"tables"`
	Views   map[string]string   `json:"views"`
	Version string              `json:"version"`
	PID     int                 `json:"pid"`
	Started time.Time           `json:"started"`
	Log     string              `json:"log"`

	Memory          cacheUse            `json:"memory"`
	LiveHeap        int64               `json:"live_heap_bytes"`
	Goroutines      int                 `json:"goroutines"`
	Caches          map[string]cacheUse `json:"caches"`
	Results         int                 `json:"results"`
	SegmentsStarted int64               `json:"segments_started"`

	Scans       []scanRecord     `json:"scans"`
	RecentScans []scanRecord     `json:"recent_scans"`
	Users       map[string]usage `json:"users"`
	Errors      []recentError    `json:"recent_errors"`
}

type recentError struct {
	Time      time.Time `json:"time"`
	Directory string    `json:"path"`
	Message   string    `json:"message"`
}

func (m *runningMount) status() mountStatus {
	request, tree := m.request.Load(), m.tree.Status()
	held := readMetric("/memory/classes/total:bytes") - readMetric("/memory/classes/heap/released:bytes")
	// Empty lists and maps are not nil, which JSON would give as null.
	s := mountStatus{
		Mount: request.MountPoint, Source: request.sourceName(), Tables: map[string][]string{}, Views: request.Options.Views,
		Version: buildVersion(), PID: os.Getpid(), Started: m.started.UTC(), Log: cmp.Or(request.logFile(), "standard error"),
		Memory: cacheUse{int64(held), request.Options.Memory}, LiveHeap: int64(readMetric("/gc/heap/live:bytes")), Goroutines: runtime.NumGoroutine(),
		Caches: cachesOf(tree), Results: tree.Spool.Results, SegmentsStarted: tree.Spool.SegmentsStarted,
		Scans: []scanRecord{}, Users: map[string]usage{}, Errors: []recentError{},
	}
	if s.Views == nil {
		s.Views = map[string]string{}
	}
	for name, sources := range request.Options.Tables {
		for _, source := range sources {
			s.Tables[name] = append(s.Tables[name], store.Redact(source))
		}
	}
	for _, scan := range tree.Spool.Scans {
		s.Scans = append(s.Scans, recordOf(scan))
	}
	for _, failure := range tree.Failures {
		s.Errors = append(s.Errors, recentError(failure))
	}
	m.activity.mu.Lock()
	defer m.activity.mu.Unlock()
	s.RecentScans = append([]scanRecord{}, m.activity.recent...)
	maps.Copy(s.Users, m.activity.users)
	return s
}

// writeText writes "key: value" lines.
func (s mountStatus) writeText(w io.Writer) {
	line := func(format string, args ...any) { fmt.Fprintln(w, printable(fmt.Sprintf(format, args...))) }
	size := func(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
	use := func(name string, c cacheUse) { line("%s: %s of %s", name, size(c.Used), size(c.Limit)) }

	line("mount: %s", s.Mount)
	line("source: %s", s.Source)
	for _, name := range slices.Sorted(maps.Keys(s.Tables)) {
		line("table: %s = %s", name, strings.Join(s.Tables[name], " "))
	}
	line("version: %s", s.Version)
	line("pid: %d", s.PID)
	line("uptime: %v", time.Since(s.Started).Round(time.Second))
	line("log: %s", s.Log)
	use("memory", s.Memory)
	line("live heap: %s", size(s.LiveHeap))
	line("goroutines: %d", s.Goroutines)
	line("results: %d", s.Results)
	use("result memory", s.Caches["result_memory"])
	use("result disk", s.Caches["result_disk"])
	line("segments started: %d", s.SegmentsStarted)
	line("running scans: %d", len(s.Scans))
	for _, scan := range s.Scans {
		line("scan: %s: %s produced, %d/%d rows scanned, %s read in %.1fs, for %s (pid %d) of %s", scan.Path, size(scan.BytesProduced),
			scan.RowsScanned, scan.RowsPlanned, size(scan.BytesRead), scan.Seconds, cmp.Or(scan.Program, "a program"), scan.PID, scan.User)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Users)) {
		sum := s.Users[name]
		line("user: %s: %d ended scans, %s read, %d requests, %.1fs", name, sum.Scans, size(sum.BytesRead), sum.Requests, sum.Seconds)
	}
	use("metadata cache", s.Caches["metadata"])
	if remote := s.Caches["remote"]; remote.Limit > 0 {
		use("remote cache", remote)
	}
	line("recent errors: %d", len(s.Errors))
	for _, e := range s.Errors {
		line("  %s %s: %s", e.Time.UTC().Format(time.RFC3339), e.Directory, e.Message)
	}
}

// printable escapes control characters, so that another user's path cannot forge a line or drive the terminal.
func printable(text string) string {
	var escaped strings.Builder
	for _, c := range text {
		if strconv.IsGraphic(c) {
			escaped.WriteRune(c)
		} else {
			escaped.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		}
	}
	return escaped.String()
}
