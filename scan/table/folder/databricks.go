package folder

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"prunefs/scan/store"
)

// A Databricks job puts "-tid-ID-" in the names of its files. In each folder that it writes
// to, it leaves _started_ID first, and at the end _committed_ID, which lists the files that
// it added and removed. Removed files stay until a vacuum, which also cleans old markers away.

const (
	startedPrefix   = "_started_"
	committedPrefix = "_committed_"
)

func isCommitMarker(name string) bool {
	return (strings.HasPrefix(name, startedPrefix) || strings.HasPrefix(name, committedPrefix)) && !strings.Contains(name, ".")
}

// followCommits leaves out the files that a commit removed, and those whose transaction has
// a marker but did not add them.
func (w *walk) followCommits(ctx context.Context) error {
	if len(w.markers) == 0 {
		return nil
	}
	marked, hasData := map[string]bool{}, map[string]bool{}
	for _, o := range w.markers {
		marked[o.Path] = true
	}
	for _, o := range w.files {
		hasData[parent(o.Path)] = true
	}
	commits := slices.DeleteFunc(w.markers, func(o store.Object) bool {
		return !strings.HasPrefix(o.Name(), committedPrefix) || !hasData[parent(o.Path)]
	})
	contents, err := readLogs(ctx, w.lister.env, commits, parseCommit)
	if err != nil {
		return err
	}
	added, removed := map[string]bool{}, map[string]bool{}
	for i, commit := range contents {
		for _, name := range commit.added {
			added[store.Join(parent(commits[i].Path), name)] = true
		}
		for _, name := range commit.removed {
			removed[store.Join(parent(commits[i].Path), name)] = true
		}
	}
	w.leaveOut(func(path string) reason {
		id := transactionOf(baseName(path))
		hasMarker := func(prefix string) bool { return marked[store.Join(parent(path), prefix+id)] }
		switch {
		case removed[path]:
			return wasRemoved
		case id != "" && !added[path] && (hasMarker(startedPrefix) || hasMarker(committedPrefix)):
			return isUncommitted
		}
		return ""
	})
	return nil
}

// transactionOf returns the id in a file's name, or "".
func transactionOf(name string) string {
	_, rest, _ := strings.Cut(name, "-tid-")
	id, _, _ := strings.Cut(rest, "-")
	return id
}

func parseCommit(content *bufio.Reader) (logEntries, error) {
	var commit struct{ Added, Removed []string }
	if err := json.NewDecoder(content).Decode(&commit); err != nil {
		return logEntries{}, err
	}
	if commit.Added == nil && commit.Removed == nil {
		return logEntries{}, errors.New("it lists neither added nor removed files")
	}
	return logEntries{commit.Added, commit.Removed}, nil
}
