package output

import (
	"context"
	"fmt"
	"time"

	"prunefs/scan"
	"prunefs/scan/encode"
	"prunefs/scan/logical"
	"prunefs/scan/store"
	"prunefs/scan/vector"
	"prunefs/views/bind"
)

func explain(ctx context.Context, r Request) (encode.Segments, error) {
	rows, err := r.Query.Rows(ctx)
	if err != nil {
		return nil, err
	}
	report := new(scan.Report)
	err = rows.Plan.Explain(ctx, r.Run, report)
	return withPlan(report, rows), err
}

// withPlan ends a report with what is known of the steps, and returns its text.
func withPlan(report *scan.Report, rows *bind.Relation) encode.Segments {
	report.Set(scan.EstimateKey, "")
	for _, note := range rows.Notes {
		report.Add(note.Key, note.Value)
	}
	for _, line := range logical.Lines(rows.Logical) {
		report.Add("plan", line)
	}
	return Text(report.String())
}

// analyze runs a view from its path, so that what it measures includes the metadata
// that is not in the cache.
func analyze(ctx context.Context, r Request) (encode.Segments, error) {
	var meter store.Meter
	ctx, started := store.WithMeter(ctx, &meter), time.Now()
	q, err := r.Replan(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := q.Rows(ctx)
	if err != nil {
		return nil, err
	}
	var returned int64
	for count, err := range scan.Ordered(ctx, r.Run, rows.Plan.Parts(ctx, r.Run, scan.Slices), produceAndCount) {
		if err != nil {
			return nil, err
		}
		returned += count
	}
	// Explaining may read footers that the run never needed, so measure first.
	bytes, requests, took := meter.Bytes.Load(), meter.Requests.Load(), time.Since(started)
	report := new(scan.Report)
	if err := rows.Plan.Explain(ctx, r.Run, report); err != nil {
		return nil, err
	}
	report.Set(scan.EstimateKey, "")
	r.Run.Analysis(report)
	report.Set("rows returned", fmt.Sprint(returned))
	report.Set("bytes read", fmt.Sprint(bytes))
	report.Set("requests", fmt.Sprint(requests))
	report.Set("time", fmt.Sprintf("%.3fs", took.Seconds()))
	return withPlan(report, rows), nil
}

// produceAndCount decodes every column of a part, even if its row count is known.
func produceAndCount(ctx context.Context, part scan.Part) (rows int64, err error) {
	err = part.Produce(ctx, func(b *vector.Batch) error {
		rows += int64(b.Rows)
		return nil
	})
	return rows, err
}
