package main

import (
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"prunefs/views"
	"prunefs/views/web"
)

// scanMetrics count the scans that have ended. No label holds a path or a program, of which
// there may be any number.
type scanMetrics struct {
	scans, read, requests, produced *prometheus.CounterVec
	seconds                         prometheus.Histogram
}

func (m *scanMetrics) add(r scanRecord) {
	m.scans.WithLabelValues(r.account(), string(r.Outcome)).Inc()
	m.read.WithLabelValues(r.account()).Add(float64(r.BytesRead))
	m.requests.WithLabelValues(r.account()).Add(float64(r.Requests))
	m.produced.WithLabelValues(r.account()).Add(float64(r.BytesProduced))
	m.seconds.Observe(r.Seconds)
}

// serveMetrics has a server answer at /metrics, and returns the counters for its caller to keep up.
func serveMetrics(server *web.Server, tree *views.Tree) *scanMetrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	gauge := func(name, help string, labels prometheus.Labels, value func() int64) {
		with.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(value()) })
	}
	gauge("prunefs_build_info", "Always 1.", prometheus.Labels{"version": buildVersion()}, func() int64 { return 1 })
	gauge("prunefs_running_scans", "Scans that have work to do.", nil, func() int64 { return int64(len(tree.Status().Spool.Scans)) })
	for name := range cachesOf(tree.Status()) {
		labels := prometheus.Labels{"cache": name}
		gauge("prunefs_cache_used_bytes", "What a cache holds.", labels, func() int64 { return cachesOf(tree.Status())[name].Used })
		gauge("prunefs_cache_limit_bytes", "What a cache may hold.", labels, func() int64 { return cachesOf(tree.Status())[name].Limit })
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &scanMetrics{
		scans:    counter("prunefs_scans_total", "Scans that have ended.", "user", "outcome"),
		read:     counter("prunefs_read_bytes_total", "Bytes that ended scans read from the sources.", "user"),
		requests: counter("prunefs_source_requests_total", "Requests that ended scans made to the sources.", "user"),
		produced: counter("prunefs_produced_bytes_total", "Bytes of output that ended scans made.", "user"),
		seconds: with.NewHistogram(prometheus.HistogramOpts{
			Name: "prunefs_scan_duration_seconds", Help: "How long scans took, waiting for their readers included.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 11),
		}),
	}
	routes := http.NewServeMux()
	routes.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	go func() {
		if err := server.Serve(routes); err != nil {
			slog.Error("metrics are no longer served", "error", err)
		}
	}()
	slog.Info("metrics", "url", server.URL+"metrics")
	return m
}

type cacheUse struct {
	Used  int64 `json:"used_bytes"`
	Limit int64 `json:"limit_bytes"`
}

// cachesOf names the caches as the metrics and status --json do.
func cachesOf(status views.Status) map[string]cacheUse {
	return map[string]cacheUse{
		"result_memory": {status.Spool.Memory, status.Spool.MemoryLimit},
		"result_disk":   {status.Spool.Disk, status.Spool.DiskLimit},
		"metadata":      cacheUse(status.MetadataCache),
		"remote":        cacheUse(status.RemoteCache),
	}
}
