package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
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
)

// task is what a peer is asked to do.
type task struct {
	Query  string `json:"query"` // a name in queries.py
	Source string `json:"source"`
	Format string `json:"format"`
	Loaded bool   `json:"loaded"` // the table's metadata is read before the clock starts
	Mount  string `json:"mount"`  // read through this mount instead
}

// reply is what peer.py says first.
type reply struct {
	Sample       sample // of its first run
	Answer, Plan string
	Unavailable  string // why the peer cannot take part
}

// peer is a running peer.py, which takes a sample for each line that it is sent.
type peer struct {
	reply
	measure func() sample
	end     func()
}

func (b *bench) startPeer(engine string, t task) peer {
	request := struct {
		task
		Engine   string `json:"engine"`
		Endpoint string `json:"endpoint"`
		Scratch  string `json:"scratch"`
	}{t, engine, "", b.scratch}
	if strings.HasPrefix(t.Source, remoteRoot) {
		request.Endpoint = b.s3.Endpoint()
	}
	spelled, spellErr := json.Marshal(request)
	cmd := b.command(b.ctx, "python3", script("peer.py"), string(spelled))
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if b.fail(errors.Join(spellErr, inErr, outErr)) || b.fail(cmd.Start()) {
		return peer{end: func() {}}
	}
	replies := json.NewDecoder(out)
	receive := func(into any) {
		if err := replies.Decode(into); err != nil {
			b.fail(fmt.Errorf("%s gave no answer to %s: %w", engine, t.Query, err))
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
	for _, engine := range engines {
		p := b.startPeer(engine, t)
		defer p.end()
		c := contender{outcome{name: engine, answer: p.Answer, unavailable: p.Unavailable != ""}, p.measure}
		if c.unavailable {
			log.Printf("  %s was not measured: %s", engine, p.Unavailable)
		} else if p.Sample.Wall > 2*b.patience.Seconds() {
			c.measure = func() sample { return p.Sample } // too slow to run again
		}
		contenders = append(contenders, c)
	}
	return b.inTurns(contenders...)
}

// racePeers adds a row for one of our readings against the fastest of the engines.
func (b *bench) racePeers(title string, wanted float64, r reading, t task, engines ...string) {
	o := b.withPeers([]contender{b.ours(t.Query, r)}, t, engines...)
	b.race(title, wanted, o[0], o[1:]...)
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
