// Command bench measures prunefs, through a mount, against DuckDB, Polars and deltalake.
//
//	go run ./integration/bench -data DIR
//
// It needs FUSE, and a python3 on PATH with those three, pyarrow and DuckDB's httpfs.
// The tables are made on first use (make_data.py).
//
// Every measurement of prunefs has a mount of its own, with an empty cache folder, and
// runs from opening the path to its last byte. Its CPU time is the daemon's and the
// reader's. Peers are timed inside their process, after a run to warm up, in the fastest
// of the ways they have (engines.py), and their memory leaves out that of their imports.
// Timed output goes to the null device, and source files are in the page cache for all.
// One more run of each is written to a file, and a workload fails unless all those files
// hold the same rows (answer.py).
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

// bench is one run of the benchmark. After a failure its methods do nothing, so that a
// workload reads as a plain list of measurements.
type bench struct {
	options
	ctx     context.Context
	scratch string
	s3      *s3server.Server
	stored  map[string]bool // the tables in s3

	workload int
	rows     []row
	err      error
}

type options struct {
	data, binary, page, longLog string
	scale                       float64
	repetitions                 int
	patience                    time.Duration
	chosen                      []int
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
	flag.StringVar(&o.data, "data", filepath.Join(os.TempDir(), "prunefs-bench"), "keep the tables, about 2.5 GB, in `DIR`")
	flag.StringVar(&o.binary, "binary", "", "measure this `FILE` instead of building prunefs")
	flag.StringVar(&o.page, "page", "", "put the table into this Markdown `FILE`, and the chart beside it")
	flag.StringVar(&o.longLog, "long-log", "", "use the Delta table in `DIR`, partitioned by partition_col, for workload 14")
	flag.Float64Var(&o.scale, "scale", 1, "multiply the size of every table by this")
	flag.IntVar(&o.repetitions, "repetitions", 5, "take the median of this many runs")
	flag.DurationVar(&o.patience, "patience", 5*time.Second, "stop repeating a measurement after this long")
	list := flag.String("workloads", "", "run only these, as in 1,7,11")
	flag.Parse()
	if flag.NArg() > 0 || o.scale <= 0 || o.repetitions < 1 || o.patience <= 0 {
		return o, errors.New("there are no arguments, and -scale, -repetitions and -patience must be above 0")
	}
	for item := range strings.FieldsFuncSeq(*list, func(r rune) bool { return r == ',' || r == ' ' }) {
		number, _ := strconv.Atoi(item)
		if workloads[number] == nil {
			return o, fmt.Errorf("no workload %q; they are numbered 1 to %d", item, len(workloads))
		}
		o.chosen = append(o.chosen, number)
	}
	if o.chosen == nil {
		o.chosen = slices.Sorted(maps.Keys(workloads))
	}
	o.data, err = filepath.Abs(filepath.Join(o.data, fmt.Sprint("scale-", o.scale)))
	return o, err
}

func run(o options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := &bench{options: o, ctx: ctx, s3: s3server.Start(), stored: map[string]bool{}}
	defer b.s3.Close()
	if b.scratch, err = os.MkdirTemp("", "prunefs-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if b.binary == "" {
		b.binary = filepath.Join(b.scratch, "prunefs")
		if b.output("go", "-C", harness.Root(), "build", "-o", b.binary, "./cmd/prunefs"); b.err != nil {
			return b.err
		}
	}
	var failures []error
	for _, b.workload = range b.chosen {
		log.Print("workload ", b.workload)
		if workloads[b.workload](b); b.err != nil {
			failures = append(failures, fmt.Errorf("workload %d: %w", b.workload, b.err))
		}
		if b.err = ctx.Err(); b.err != nil {
			return b.err
		}
	}
	table := b.markdown()
	fmt.Print(table)
	if len(failures) == 0 && b.page != "" {
		return cmp.Or(b.err, b.publish(table))
	}
	return errors.Join(append(failures, b.err)...)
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
