package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"

	"prunefs/integration/harness"
)

// The peers.
const (
	duckDB    = "DuckDB"
	polars    = "Polars"
	deltalake = "deltalake"
	pyiceberg = "pyiceberg"
)

// task is what a peer is asked to do.
type task struct {
	// Either Query names one in queries.py over the table at Source, or SQL is over Tables,
	// which has a path for each name.
	Query  string            `json:"query"`
	Source string            `json:"source"`
	SQL    string            `json:"sql"`
	Tables map[string]string `json:"tables"`

	Format string `json:"format"`
	Loaded bool   `json:"loaded"` // the table's metadata is read before the clock starts
	Mount  string `json:"mount"`  // read through this mount instead

	Program []string `json:"program"` // the result goes to a file, on which this is then run
}

// reply is what peer.py says first.
type reply struct {
	Sample       sample // of its fastest way, while choosing that
	Answer, Plan string
	Unavailable  string // why the peer cannot take part
}

// peer is a running peer.py, which takes a sample for each line that it is sent.
type peer struct {
	reply
	measure func() sample
	end     func()
}

// request spells a task as task.py reads it.
func (b *bench) request(engine string, t task) string {
	request := struct {
		task
		Engine   string `json:"engine"`
		Endpoint string `json:"endpoint"`
		Scratch  string `json:"scratch"`
	}{t, engine, "", b.scratch}
	if strings.HasPrefix(t.Source, remoteRoot) {
		request.Endpoint = b.s3.Endpoint()
	}
	spelled, err := json.Marshal(request)
	b.fail(err)
	return string(spelled)
}

func (b *bench) startPeer(engine string, t task) peer {
	cmd := b.command(b.ctx, b.interpreter(t), script("peer.py"), b.request(engine, t))
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if b.fail(errors.Join(inErr, outErr)) || b.fail(cmd.Start()) {
		return peer{end: func() {}}
	}
	replies := json.NewDecoder(out)
	receive := func(into any) {
		if err := replies.Decode(into); err != nil {
			b.fail(fmt.Errorf("%s gave no answer: %w", engine, err))
		}
	}
	p := peer{end: func() { b.fail(errors.Join(in.Close(), cmd.Wait())) }}
	p.measure = func() (s sample) {
		fmt.Fprintln(in)
		receive(&s)
		return s
	}
	receive(&p.reply)
	return p
}

// ask runs a task once.
func (b *bench) ask(engine string, t task) reply {
	p := b.startPeer(engine, t)
	p.end()
	return p.reply
}

// withPeers returns the outcomes of our contenders, and then of the engines on a task.
func (b *bench) withPeers(contenders []contender, t task, engines ...string) []outcome {
	const farBehind = 1.5
	var peers []peer
	best := math.Inf(1)
	for _, engine := range engines {
		p := b.startPeer(engine, t)
		defer p.end()
		peers = append(peers, p)
		if p.Unavailable == "" {
			best = min(best, p.Sample.Wall)
		}
	}
	for i, p := range peers {
		c := contender{outcome{name: engines[i], answer: p.Answer, unavailable: p.Unavailable != ""}, p.measure}
		if c.unavailable {
			log.Printf("  %s was not measured: %s", c.name, p.Unavailable)
		} else if wall := p.Sample.Wall; wall > 2*b.timeLimit.Seconds() || wall > farBehind*best {
			c.measure = func() sample { return p.Sample } // too slow, or too far behind, to run again
		}
		contenders = append(contenders, c)
	}
	return b.inTurns(contenders...)
}

// racePeers adds a row for one of our readings against the fastest of the engines.
func (b *bench) racePeers(title string, r reading, t task, engines ...string) {
	o := b.withPeers([]contender{b.ours(t.Query, r)}, t, engines...)
	b.race(title, o[0], o[1:]...)
}

var timePerOperation = regexp.MustCompile(`([\d.]+) ns/op`)

// inProcess runs a Go benchmark of the aggregate package.
func (b *bench) inProcess(name, pattern string) outcome {
	printed := b.output("go", "-C", harness.Root(), "test", "./scan/aggregate", "-run=^$", "-bench="+pattern,
		"-benchtime=300ms", fmt.Sprint("-count=", b.repetitions))
	var samples []sample
	for _, match := range timePerOperation.FindAllStringSubmatch(printed, -1) {
		nanoseconds, err := strconv.ParseFloat(match[1], 64)
		b.fail(err)
		samples = append(samples, sample{Wall: nanoseconds / 1e9})
	}
	if samples == nil {
		b.fail(fmt.Errorf("no benchmark matches %s", pattern))
	}
	o := b.summarise(name, samples)
	o.answer = "checked by the benchmark"
	return o
}
