package main

import (
	"cmp"
	"fmt"
	"log"
	"slices"
)

// sample is one measurement. What was not measured is zero.
type sample struct {
	Wall, CPU float64 // seconds
	Peak      float64 // resident bytes
	Bytes     float64 // sent by the S3 server
}

// outcome is the median of one contender's samples.
type outcome struct {
	sample
	name   string
	answer string // the same for all who returned the same rows
	// unavailable is set for DuckDB on S3 if it will not load httpfs.
	unavailable bool
}

// summarise takes the median of each measure, and logs it.
func (b *bench) summarise(name string, samples []sample) outcome {
	if b.err != nil {
		return outcome{}
	}
	median := func(of func(sample) float64) float64 {
		slices.SortFunc(samples, func(x, y sample) int { return cmp.Compare(of(x), of(y)) })
		return (of(samples[(len(samples)-1)/2]) + of(samples[len(samples)/2])) / 2
	}
	o := outcome{name: name, sample: sample{
		Wall:  median(func(s sample) float64 { return s.Wall }),
		CPU:   median(func(s sample) float64 { return s.CPU }),
		Peak:  median(func(s sample) float64 { return s.Peak }),
		Bytes: median(func(s sample) float64 { return s.Bytes }),
	}}
	log.Printf("  %-30s %s (%d runs)", name, o.sample, len(samples))
	return o
}

// contender is an outcome whose samples are yet to be taken.
type contender struct {
	outcome
	measure func() sample
}

// inTurns samples each contender in turn, until it has enough or its time is up. A
// machine's speed drifts, and this way it drifts for all of them alike.
func (b *bench) inTurns(contenders ...contender) (outcomes []outcome) {
	samples, spent := make([][]sample, len(contenders)), make([]float64, len(contenders))
	for round := range b.repetitions {
		for i, c := range contenders {
			if b.err == nil && !c.unavailable && spent[i] < b.timeLimit.Seconds() {
				samples[i] = append(samples[i], c.measure())
				spent[i] += samples[i][round].Wall
			}
		}
	}
	for i, c := range contenders {
		if !c.unavailable {
			c.sample = b.summarise(c.name, samples[i]).sample
		}
		outcomes = append(outcomes, c.outcome)
	}
	return outcomes
}

// agree fails the workload unless all the outcomes have the same answer.
func (b *bench) agree(first outcome, others ...outcome) {
	for _, other := range others {
		if first.answer == "" || other.answer != first.answer {
			b.fail(fmt.Errorf("the results differ\n%s: %.500s\n%s: %.500s", first.name, first.answer, other.name, other.answer))
		}
	}
}

// row is a line of the report.
type row struct {
	title        string
	ours, theirs outcome
	result       string
	// speed is the fastest peer's wall time over ours. It is zero for the rows that do not
	// count towards their suite's mean.
	speed float64
}

func (b *bench) add(r row) {
	if b.err == nil {
		b.rows = append(b.rows, r)
	}
}

// race checks the answers, and adds a row for our speed against the fastest peer.
func (b *bench) race(title string, ours outcome, peers ...outcome) {
	if i := slices.IndexFunc(peers, func(o outcome) bool { return o.unavailable }); i >= 0 {
		b.add(row{title: title, ours: ours, theirs: peers[i], result: "not measured"})
		return
	}
	b.agree(ours, peers...)
	best := fastest(peers)
	b.add(row{title: title, ours: ours, theirs: best, result: times(best.Wall / ours.Wall), speed: best.Wall / ours.Wall})
}

func fastest(outcomes []outcome) outcome {
	return slices.MinFunc(outcomes, func(x, y outcome) int { return cmp.Compare(x.Wall, y.Wall) })
}

// compare is race for what does not count towards the suite's mean: a rival that is not
// the fastest peer, or a file from our cache.
func (b *bench) compare(title string, ours outcome, rivals ...outcome) {
	b.race(title, ours, rivals...)
	if b.err == nil {
		b.rows[len(b.rows)-1].speed = 0
	}
}

// cost adds a row for something that we spend, as a multiple of another.
func (b *bench) cost(title string, ratio float64, ours, theirs outcome) {
	b.add(row{title: title, ours: ours, theirs: theirs, result: times(ratio) + " as much"})
}

func times(ratio float64) string {
	if ratio < 0.1 {
		return fmt.Sprintf("%.2g×", ratio)
	}
	return fmt.Sprintf("%.2f×", ratio)
}
