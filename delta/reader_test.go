package delta

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"prunefs/metacache"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

// create writes a table anew, with one file added in each commit.
func (f *fixture) create(prefix string, commits int) {
	f.must(os.RemoveAll(f.dir))
	for version := range commits {
		f.commit(version, creation, add(fmt.Sprint(prefix, version)))
	}
}

func TestRefreshReadsOnlyNewCommits(t *testing.T) {
	f := newFixture(t)
	f.create("a", 3)
	before := f.latest()
	f.store.remote = true
	requests := func() string {
		f.store.take()
		f.latest()
		return strings.Join(f.store.take(), ", ")
	}
	expect(t, "with nothing new", requests(), "list 2")
	expect(t, "same identity", f.latest().Table.Identity, before.Table.Identity)
	f.commit(3, remove("a0"))
	expect(t, "with one commit", requests(), "list 2, read 3.json")
	expect(t, "new snapshot", describe(f.latest()), "v3 a1 a2")
	expect(t, "old snapshot", describe(before), "v2 a0 a1 a2")
	f.source.Refresh = time.Hour
	expect(t, "while fresh", requests(), "")
}

func TestTheHintSparesOldCommits(t *testing.T) {
	f := newFixture(t)
	f.must(os.CopyFS(f.dir, os.DirFS("../testdata/lake/events")))
	fromCheckpoint := describe(f.latest())
	want := []string{
		"list 10", "read 10.checkpoint.parquet", "read 11.json", "read 12.json", "read 13.json",
		"read _last_checkpoint", "stat _last_checkpoint",
	}
	expect(t, "requests", fmt.Sprint(slices.Compact(slices.Sorted(slices.Values(f.store.take())))), fmt.Sprint(want))
	f.must(os.Remove(f.logPath("00000000000000000010.checkpoint.parquet")))
	f.restart(&table.Lake{})
	expect(t, "from commits alone", describe(f.latest()), fromCheckpoint)
}

func TestANewTableInTheSamePlaceIsNoticed(t *testing.T) {
	for commits, want := range map[int]string{2: "v1 new0 new1", 3: "v2 new0 new1 new2", 4: "v3 new0 new1 new2 new3"} {
		f := newFixture(t)
		f.create("a", 3)
		old, oldPast := f.latest(), f.version(1)
		f.create("new", commits)
		expect(t, "past version", describe(f.version(1)), "v1 new0 new1")
		expect(t, "latest", describe(f.latest()), want)
		expect(t, "an identity is reused", f.latest().Table.Identity == old.Table.Identity || f.version(1).Table.Identity == oldPast.Table.Identity, false)
	}
}

func TestAPinHolds(t *testing.T) {
	f := newFixture(t)
	f.source.Pin = true
	f.create("a", 3)
	f.latest()
	f.commit(3, add("late"))
	f.env.Cache = metacache.New(1 << 20) // as if everything was evicted
	f.store.take()
	expect(t, "latest", describe(f.latest()), "v2 a0 a1 a2")
	expect(t, "requests", len(f.store.take()), 0)
	expect(t, "before the pin", describe(f.version(1)), "v1 a0 a1")
	_, err := f.Version(t.Context(), f.source, 3)
	expectError(t, err, "pinned", "version 3")

	f.create("new", 5)
	expect(t, "after replacement", describe(f.latest()), "v2 a0 a1 a2")
	_, err = f.Version(t.Context(), f.source, 0)
	expect(t, "another table's past is refused", errors.Is(err, store.ErrChanged), true)
}

func TestVersionsOutOfReach(t *testing.T) {
	f := newFixture(t)
	f.must(os.CopyFS(f.dir, os.DirFS("../testdata/lake/events")))
	f.must(os.Remove(f.logPath(commitName(0))))
	for version, words := range map[int64]string{14: "the latest is 13", 9: "the oldest left is 10", -1: "version -1"} {
		_, err := f.Version(t.Context(), f.source, version)
		expectError(t, err, words)
		expect(t, "the request is at fault", errors.Is(err, ErrNoVersion), true)
	}
}

func TestAnOldVersionOutlivesAnUnsupportedOne(t *testing.T) {
	f := newFixture(t)
	f.create("a", 1)
	f.commit(1, `{"protocol":{"minReaderVersion":3,"readerFeatures":["warp"]}}`)
	expect(t, "version 0", describe(f.version(0)), "v0 a0")
}

func TestAsOf(t *testing.T) {
	f := newFixture(t)
	timed := func(millis int) string { return fmt.Sprintf(`{"commitInfo":{"inCommitTimestamp":%d}}`, millis) }
	f.create("a", 3)
	f.commit(3, timed(5000), `{"protocol":{"minReaderVersion":1,"writerFeatures":["inCommitTimestamp"]}}`, metadata("long",
		`"configuration":{"delta.enableInCommitTimestamps":"true","delta.inCommitTimestampEnablementVersion":"3"}`))
	f.commit(4, timed(6000))
	for version, millis := range []int64{1000, 3000, 2000, 1, 1} { // version 2 counts as 3001
		f.must(os.Chtimes(f.logPath(commitName(version)), time.Time{}, time.UnixMilli(millis)))
	}
	for millis, want := range map[int64]int64{1000: 0, 2999: 0, 3000: 1, 3001: 2, 4999: 2, 5000: 3, 5999: 3, 6000: 4, 1e12: 4} {
		s, err := f.AsOf(t.Context(), f.source, time.UnixMilli(millis))
		f.must(err)
		expect(t, fmt.Sprint("as of ", millis), s.Version, want)
	}
	_, err := f.AsOf(t.Context(), f.source, time.UnixMilli(999))
	expectError(t, err, "version 0 at 1970-01-01T00:00:01Z")
}

// endlessLog never finishes listing from the start, like a log of millions of commits.
type endlessLog struct{ *watchedStore }

func (e endlessLog) List(ctx context.Context, folder, after string) ([]store.Object, error) {
	if strings.Trim(after, "0") == "" {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return e.watchedStore.List(ctx, folder, after)
}

func TestTheHintOvertakesALongListing(t *testing.T) {
	f := newFixture(t)
	f.must(os.CopyFS(f.dir, os.DirFS("../testdata/lake/events")))
	f.store.remote, f.source.At.Store = true, endlessLog{f.store}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	s, err := f.Latest(ctx, f.source)
	f.must(err)
	expect(t, "version", s.Version, 13)
}
