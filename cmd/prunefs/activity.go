package main

import (
	"cmp"
	"context"
	"log/slog"
	"os/user"
	"slices"
	"strconv"
	"sync"
	"time"

	"prunefs/views/spool"
)

// recentScans is how many ended scans status shows.
const recentScans = 50

// scanRecord is one scan, as status, the log and the metrics tell of it.
type scanRecord struct {
	Path string `json:"path"`
	// A program on a mount has a User, a UID and a PID. A client on the network has its address.
	User    string  `json:"user,omitempty"`
	UID     *uint32 `json:"uid,omitempty"`
	PID     int     `json:"pid,omitempty"`
	Client  string  `json:"client,omitempty"`
	Program string  `json:"program"`

	Started       time.Time     `json:"started"`
	Seconds       float64       `json:"seconds"`
	BytesRead     int64         `json:"bytes_read"`
	Requests      int64         `json:"requests"`
	BytesProduced int64         `json:"bytes_produced"`
	RowsScanned   int64         `json:"rows_scanned,omitempty"`
	RowsPlanned   int64         `json:"rows_planned,omitempty"`
	Outcome       spool.Outcome `json:"outcome"`
	Error         string        `json:"error,omitempty"`
}

func recordOf(scan spool.Scan) scanRecord {
	r := scanRecord{
		Path: scan.Path, PID: scan.Caller.PID, Client: scan.Caller.Address, Program: scan.Caller.Program,
		Started: scan.Started.UTC(), Seconds: float64(scan.Took.Microseconds()) / 1e6,
		BytesRead: scan.BytesRead, Requests: scan.Requests, BytesProduced: scan.BytesProduced,
		RowsScanned: scan.RowsDone, RowsPlanned: scan.RowsTotal, Outcome: scan.Outcome,
	}
	if r.Client == "" {
		r.User, r.UID = userName(int(scan.Caller.UID)), &scan.Caller.UID
	}
	if scan.Err != nil {
		r.Error = scan.Err.Error()
	}
	return r
}

// userName returns the number of a user who has no name.
func userName(uid int) string {
	if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return account.Username
	}
	return strconv.Itoa(uid)
}

// account returns who a scan is put down to in totals. Clients on the network count as one,
// since there is no bound on how many addresses they have.
func (r scanRecord) account() string { return cmp.Or(r.User, "(http)") }

func (r scanRecord) log() {
	attributes := []any{"client", r.Client}
	if r.UID != nil {
		attributes = []any{"user", r.User, "uid", *r.UID, "pid", r.PID}
	}
	attributes = append(attributes, "program", r.Program, "path", r.Path, "bytes_read", r.BytesRead, "requests", r.Requests,
		"bytes_produced", r.BytesProduced, "seconds", strconv.FormatFloat(r.Seconds, 'f', -1, 64), "outcome", string(r.Outcome))
	level := slog.LevelInfo
	if r.Error != "" {
		level, attributes = slog.LevelWarn, append(attributes, "error", r.Error)
	}
	slog.Log(context.Background(), level, "scan", attributes...)
}

// usage is the sum of one user's ended scans.
type usage struct {
	Scans     int64   `json:"scans"`
	BytesRead int64   `json:"bytes_read"`
	Requests  int64   `json:"requests"`
	Seconds   float64 `json:"seconds"`
}

// activity keeps account of a daemon's ended scans. It may be used in parallel.
type activity struct {
	metrics *scanMetrics // nil without --metrics

	mu     sync.Mutex
	recent []scanRecord // newest first
	users  map[string]usage
}

func (a *activity) record(scan spool.Scan) {
	r := recordOf(scan)
	a.mu.Lock()
	a.recent = slices.Insert(a.recent[:min(len(a.recent), recentScans-1)], 0, r)
	if a.users == nil {
		a.users = map[string]usage{}
	}
	sum := a.users[r.account()]
	a.users[r.account()] = usage{sum.Scans + 1, sum.BytesRead + r.BytesRead, sum.Requests + r.Requests, sum.Seconds + r.Seconds}
	a.mu.Unlock()
	if a.metrics != nil {
		a.metrics.add(r)
	}
	r.log()
}
