package main

import (
	"errors"
	"fmt"
	"html"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

func (s sample) String() string {
	const mib = 1 << 20
	switch {
	case s.CPU > 0:
		return fmt.Sprintf("%s (CPU %s, %.0f MiB)", duration(s.Wall), duration(s.CPU), s.Peak/mib)
	case s.Wall > 0:
		return duration(s.Wall)
	case s.Peak+s.Bytes > 0:
		return fmt.Sprintf("%.2f MiB", (s.Peak+s.Bytes)/mib)
	}
	return ""
}

func duration(seconds float64) string {
	if seconds < 0.9995 {
		return fmt.Sprintf("%.3g ms", seconds*1000)
	}
	return fmt.Sprintf("%.2f s", seconds)
}

func (b *bench) markdown() string {
	var page strings.Builder
	fmt.Fprintln(&page, "| # | Workload | prunefs | Against | Result | Target | Met |")
	fmt.Fprintln(&page, "|--:|---|---|---|--:|--:|---|")
	for _, r := range b.rows {
		against, met := "", ""
		if r.theirs.name != "" {
			against = r.theirs.name + ": " + r.theirs.String()
		}
		if r.target != "" {
			met = map[bool]string{true: "yes", false: "**no**"}[r.met]
		}
		if r.theirs.unavailable {
			against, met = r.theirs.name+" would not load httpfs", "unknown"
		}
		fmt.Fprintf(&page, "| %d | %s | %s | %s | %s | %s | %s |\n", r.workload, r.title, r.ours.sample, against, r.result, r.target, met)
	}
	const versions = "import importlib.metadata as m; print(*(p + ' ' + m.version(p) for p in ['duckdb', 'polars', 'deltalake']), sep=', ')"
	fmt.Fprintf(&page, "\nMedians of wall time, CPU time and peak memory over %d runs, or as many as start within %v, at scale %g. "+
		"%d cores of %s; %s, %s.\n", b.repetitions, b.patience, b.scale, runtime.NumCPU(), processor(), runtime.Version(), b.output("python3", "-c", versions))
	return page.String()
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		return string(match[1])
	}
	return runtime.GOARCH
}

const (
	startMark = "<!-- benchmark: start -->\n"
	endMark   = "<!-- benchmark: end -->\n"
)

// publish writes the chart, and replaces what is between the page's marks. A page
// without them gets them at its end.
func (b *bench) publish(table string) error {
	old, err := os.ReadFile(b.page)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	before, rest, _ := strings.Cut(string(old), startMark)
	_, after, closed := strings.Cut(rest, endMark)
	if rest != "" && !closed {
		return fmt.Errorf("%s has no line %s", b.page, endMark)
	}
	picture := strings.TrimSuffix(b.page, filepath.Ext(b.page)) + ".svg"
	section := fmt.Sprintf("![How many times faster prunefs is on each workload](%s)\n\n%s", filepath.Base(picture), table)
	return errors.Join(
		os.WriteFile(picture, []byte(chart(b.rows)), 0o644),
		os.WriteFile(b.page, []byte(before+startMark+section+endMark+after), 0o644),
	)
}

// chart draws a bar for each race with a target, from 1× on a logarithmic scale.
func chart(rows []row) string {
	const width, left, right, top, step = 900, 380, 780, 50, 22
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.wanted == 0 })
	least, most := 0.5, 8.0
	for _, r := range rows {
		least, most = min(least, r.ratio), max(most, r.ratio, r.wanted)
	}
	x := func(ratio float64) float64 { return left + (right-left)*math.Log(ratio/least)/math.Log(most/least) }
	bottom := top + step*len(rows)
	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">`, width, bottom+30)
	draw(`<rect width="100%%" height="100%%" fill="white"/>`)
	draw(`<text x="10" y="25" font-size="15">The other side's wall time over that of prunefs. Black marks are the targets.</text>`)
	for ratio := math.Exp2(math.Ceil(math.Log2(least))); ratio <= most; ratio *= 2 {
		draw(`<path d="M%.1f %dV%d" stroke="#ddd"/>`, x(ratio), top, bottom)
		draw(`<text x="%.1f" y="%d" text-anchor="middle">%g×</text>`, x(ratio), bottom+18, ratio)
	}
	for i, r := range rows {
		y, from, to := top+step*i, x(min(r.ratio, 1)), x(max(r.ratio, 1))
		draw(`<text x="10" y="%d">%d. %s</text>`, y+15, r.workload, html.EscapeString(r.title))
		draw(`<rect x="%.1f" y="%d" width="%.1f" height="14" fill="%s"/>`, from, y+4, to-from, map[bool]string{true: "#3b7dd8", false: "#e08a2e"}[r.met])
		draw(`<path d="M%.1f %dv18" stroke="black" stroke-width="2"/>`, x(r.wanted), y+2)
		draw(`<text x="%.1f" y="%d">%s</text>`, max(to, x(r.wanted))+6, y+15, r.result)
	}
	draw(`</svg>`)
	return svg.String()
}
