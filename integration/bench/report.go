package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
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

// result is what a suite measured.
type result struct {
	suite
	rows   []row
	method string
}

func (b *bench) method() string {
	const versions = "import importlib.metadata as m; print(*(p + ' ' + m.version(p) for p in ['duckdb', 'polars', 'deltalake']), sep=', ')"
	return fmt.Sprintf("Medians of %d runs, or as many as start within %v, at scale %g. %d cores of %s; %s, %s.",
		b.repetitions, b.timeLimit, b.scale, runtime.NumCPU(), processor(), runtime.Version(), b.output("python3", "-c", versions))
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); match != nil {
		return string(match[1])
	}
	return runtime.GOARCH
}

const summaryHeader = "| Suite | Workloads | Geometric mean | Worst |\n|---|---|--:|---|\n"

// summary returns the suite's line under summaryHeader, or nothing if it raced no peer.
func (r result) summary() string {
	races := slices.DeleteFunc(slices.Clone(r.rows), func(r row) bool { return r.speed == 0 })
	if len(races) == 0 {
		return ""
	}
	var logs float64
	for _, race := range races {
		logs += math.Log(race.speed)
	}
	worst := slices.MinFunc(races, func(x, y row) int { return cmp.Compare(x.speed, y.speed) })
	return fmt.Sprintf("| `%s` | %d: %s | **%s** | %s: %s |\n",
		r.name, len(races), r.about, times(math.Exp(logs/float64(len(races)))), worst.result, worst.title)
}

func (r result) table() string {
	var table strings.Builder
	table.WriteString("| Workload | prunefs | Against | Result |\n|---|---|---|--:|\n")
	for _, r := range r.rows {
		against := ""
		if r.theirs.unavailable {
			against = r.theirs.name + " could not run"
		} else if r.theirs.name != "" {
			against = r.theirs.name + ": " + r.theirs.String()
		}
		fmt.Fprintf(&table, "| %s | %s | %s | %s |\n", r.title, r.ours.sample, against, r.result)
	}
	return table.String() + "\n" + r.method + "\n"
}

func report(results []result) string {
	summary, tables := summaryHeader, ""
	for _, r := range results {
		summary += r.summary()
		tables += "\n### " + r.name + "\n\n" + r.table()
	}
	return summary + tables
}

// publish replaces a suite's table in a page, and its line in the page's summary. Each lies
// between two comments, as <!-- exports: start --> and <!-- exports: end -->. A page may have
// only the summary.
func publish(path string, r result) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	page := string(content)
	for name, change := range map[string]func(old string) string{r.name: func(string) string { return r.table() }, "summary": r.intoSummary} {
		start, end := "<!-- "+name+": start -->\n", "<!-- "+name+": end -->\n"
		before, rest, _ := strings.Cut(page, start)
		old, after, found := strings.Cut(rest, end)
		if found {
			page = before + start + change(old) + end + after
		} else if name == "summary" {
			return fmt.Errorf("%s needs the lines\n%s%s", path, start, end)
		}
	}
	return os.WriteFile(path, []byte(page), 0o644)
}

// intoSummary keeps the lines of the other suites, in their order.
func (r result) intoSummary(old string) string {
	summary := summaryHeader
	for _, s := range suites() {
		if s.name == r.name {
			summary += r.summary()
			continue
		}
		for line := range strings.Lines(old) {
			if strings.HasPrefix(line, "| `"+s.name+"` |") {
				summary += line
			}
		}
	}
	return summary
}
