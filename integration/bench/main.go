// Command bench measures prunefs, through a mount, against DuckDB, Polars and deltalake.
//
//	go run ./integration/bench -suites exports,groups
//
// It needs FUSE, and a python3 on PATH with those three, numpy, pyarrow and DuckDB's httpfs.
// The tables are made on first use (make_data.py). docs/performance.md has the method.
//
// A suite is a list of workloads, and a line of suites() below. A workload is a function that
// takes measurements and adds rows to the report: query.go makes one from a line of SQL, and
// lake.go has some that are written out.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

// suite is workloads that are reported together.
type suite struct {
	name      string
	about     string // a phrase for the report
	workloads []workload
}

type workload struct {
	name string // unique among all suites
	run  func(*bench)
}

func suites() []suite {
	return []suite{
		exportsSuite(),
		groupsSuite(),
		keysSuite(),
		clicksSuite(),
		typesSuite(),
		writersSuite(),
		waitingSuite(),
		programsSuite(),
		analysisSuite(),
		lakeSuite(),
		icebergSuite(),
		serveSuite(),
		shapesSuite(),
	}
}

// bench is one run of the benchmark. After a failure its methods do nothing, so that a
// workload reads as a plain list of measurements.
type bench struct {
	options
	ctx     context.Context
	began   time.Time
	scratch string
	s3      *s3server.Server
	stored  map[string]bool // the tables in s3

	rows []row // of the suite that is running
	err  error
}

type options struct {
	data, binary, pages, longLog string
	icebergPython                string
	scale                        float64
	repetitions                  int
	timeLimit                    time.Duration
	chosen                       []suite
}

func main() {
	log.SetFlags(0)
	o, err := parseFlags()
	if err == nil {
		err = run(o)
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func parseFlags() (o options, err error) {
	flag.StringVar(&o.data, "data", filepath.Join(os.TempDir(), "prunefs-bench"), "keep the tables, about 3.5 GB, in `DIR`")
	flag.StringVar(&o.binary, "binary", "", "measure this `FILE` instead of building prunefs")
	flag.StringVar(&o.pages, "pages", "", "put the results of whole suites into these Markdown `FILES`, with commas between")
	flag.StringVar(&o.longLog, "long-log", "", "use the Delta table in `DIR`, partitioned by partition_col, for the workload long-log")
	flag.StringVar(&o.icebergPython, "iceberg-python", "", "run the peers of Iceberg tables with this `PROGRAM` instead of python3")
	flag.Float64Var(&o.scale, "scale", 1, "multiply the size of every table by this")
	flag.IntVar(&o.repetitions, "repetitions", 3, "take the median of this many runs")
	flag.DurationVar(&o.timeLimit, "time-limit", time.Second, "stop repeating a measurement after this long")
	suiteList := flag.String("suites", "", "run only these, as in exports,groups")
	pattern := flag.String("workloads", "", "run only the workloads whose names match this `REGEXP`")
	flag.Parse()
	if flag.NArg() > 0 || o.scale <= 0 || o.repetitions < 1 || o.timeLimit <= 0 {
		return o, errors.New("there are no arguments, and -scale, -repetitions and -time-limit must be above 0")
	}
	if o.pages != "" && *pattern != "" {
		return o, errors.New("-pages takes whole suites, so it cannot go with -workloads")
	}
	o.chosen, err = choose(*suiteList, *pattern)
	if err != nil {
		return o, err
	}
	o.data, err = filepath.Abs(filepath.Join(o.data, fmt.Sprint("scale-", o.scale)))
	return o, err
}

func choose(suiteList, pattern string) (chosen []suite, err error) {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	var known []string
	names := strings.FieldsFunc(suiteList, func(r rune) bool { return r == ',' })
	for _, s := range suites() {
		known = append(known, s.name)
		s.workloads = slices.DeleteFunc(s.workloads, func(w workload) bool { return !wanted.MatchString(w.name) })
		if len(s.workloads) > 0 && (len(names) == 0 || slices.Contains(names, s.name)) {
			chosen = append(chosen, s)
		}
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no suite %q; there are %s", name, strings.Join(known, ", "))
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no workload matches %q", pattern)
	}
	return chosen, nil
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := &bench{options: o, ctx: ctx, began: time.Now(), s3: s3server.Start(), stored: map[string]bool{}}
	defer b.s3.Close()
	scratch, err := os.MkdirTemp("", "prunefs-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	b.scratch = scratch
	if b.binary == "" {
		b.binary = filepath.Join(b.scratch, "prunefs")
		b.output("env", "CGO_ENABLED=0", "go", "-C", harness.Root(), "build", "-trimpath", "-ldflags=-s -w", "-o", b.binary, "./cmd/prunefs") // as released
		if b.err != nil {
			return b.err
		}
	}
	var (
		results  []result
		failures []error
	)
	for _, s := range b.chosen {
		result, err := b.runSuite(s)
		if ctx.Err() != nil {
			break
		}
		results, failures = append(results, result), append(failures, err)
		// Each suite is published as it ends, so that a run that is cut short keeps those.
		for page := range strings.SplitSeq(b.pages, ",") {
			if err == nil && page != "" {
				failures = append(failures, publish(page, result))
			}
		}
	}
	fmt.Print(report(results))
	return errors.Join(append(failures, ctx.Err())...)
}

// runSuite goes on after a workload fails, and leaves that out of the result.
func (b *bench) runSuite(s suite) (result, error) {
	var failures []error
	b.rows = nil
	for _, w := range s.workloads {
		log.Printf("%s: %s (at %v)", s.name, w.name, time.Since(b.began).Round(time.Second))
		w.run(b)
		if b.err != nil && b.ctx.Err() == nil {
			log.Print("  failed: ", b.err)
			failures = append(failures, fmt.Errorf("%s: %w", w.name, b.err))
		}
		b.err = b.ctx.Err()
	}
	return result{suite: s, rows: b.rows, method: b.method()}, errors.Join(append(failures, b.err)...)
}

// fail records the workload's first failure, and reports whether there was one.
func (b *bench) fail(err error) bool {
	if b.err == nil {
		b.err = err
	}
	return b.err != nil
}

// command has dummy credentials, so that nothing it does can reach a real account.
func (b *bench) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = slices.Concat(os.Environ(), s3server.Env(), []string{"PYTHONDONTWRITEBYTECODE=1"})
	cmd.Env = slices.DeleteFunc(cmd.Env, func(entry string) bool {
		return strings.HasPrefix(entry, "AWS_") && (strings.HasSuffix(entry, "=") || !slices.Contains(s3server.Env(), entry))
	})
	return cmd
}

func (b *bench) output(program string, args ...string) string {
	if b.err != nil {
		return ""
	}
	cmd := b.command(b.ctx, program, args...)
	cmd.Stderr = os.Stderr
	printed, err := cmd.Output()
	if err != nil {
		b.fail(fmt.Errorf("%s: %w", cmd, err))
	}
	return strings.TrimSpace(string(printed))
}

func script(name string) string { return filepath.Join(harness.Root(), "integration", "bench", name) }

func (b *bench) python(name string, args ...string) string {
	return b.output("python3", append([]string{script(name)}, args...)...)
}

// table returns the path of a table, after making it if it is missing.
func (b *bench) table(name string) string {
	path := filepath.Join(b.data, name)
	if _, err := os.Stat(path); err != nil {
		b.python("make_data.py", b.data, fmt.Sprint(b.scale), name)
	}
	return path
}

// remoteTable returns the address of a table on the S3 server, after uploading it.
func (b *bench) remoteTable(name string) string {
	const latency = 20 * time.Millisecond
	b.s3.SetLatency(latency)
	if path := b.table(name); b.err == nil && !b.stored[name] {
		if content, err := os.ReadFile(path); errors.Is(err, syscall.EISDIR) {
			b.fail(s3server.Upload(b.s3, path, name))
		} else if !b.fail(err) {
			b.fail(b.s3.Put(name, content))
		}
		b.stored[name] = b.err == nil
	}
	return remoteRoot + "/" + name
}

const remoteRoot = "s3://" + s3server.Bucket
