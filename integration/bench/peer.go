package main

import (
	"encoding/json"
	"fmt"
	"log"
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

type reply struct {
	Samples      []sample
	Answer, Plan string
	Unavailable  string // why the peer cannot take part
}

func (b *bench) ask(engine string, t task) (r reply) {
	request := struct {
		task
		Engine      string  `json:"engine"`
		Endpoint    string  `json:"endpoint"`
		Scratch     string  `json:"scratch"`
		Repetitions int     `json:"repetitions"`
		Patience    float64 `json:"patience"`
	}{t, engine, "", b.scratch, b.repetitions, b.patience.Seconds()}
	if strings.HasPrefix(t.Source, remoteRoot) {
		request.Endpoint = b.s3.Endpoint()
	}
	spelled, err := json.Marshal(request)
	b.fail(err)
	if b.fail(json.Unmarshal([]byte(b.python("peer.py", string(spelled))), &r)) {
		return reply{Samples: []sample{{}}}
	}
	return r
}

func (b *bench) peers(t task, engines ...string) (outcomes []outcome) {
	for _, engine := range engines {
		r := b.ask(engine, t)
		if r.Unavailable != "" {
			log.Printf("  %s was not measured: %s", engine, r.Unavailable)
			outcomes = append(outcomes, outcome{name: engine, unavailable: true})
			continue
		}
		o := b.summarise(engine, r.Samples)
		o.answer = r.Answer
		outcomes = append(outcomes, o)
	}
	return outcomes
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
