// Package harness runs the real prunefs binary, and the programs that read from it,
// for tests.
//
// The daemon is always its own process: a Go program that reads a mount which it
// also serves can deadlock. Everything that touches a mount has a time limit, and
// every mount is taken down when its test ends, so a bug fails a test instead of
// hanging the machine. Under the race detector the binary is built with it too.
//
// A test names what it needs with Need, NeedPython, NeedFUSE or Corpus. If that is
// missing, the test skips on a user's machine and fails where CI=true.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// scratch holds the binary, its default cache and log folders, and race reports.
var scratch string

// Main is the body of TestMain for a package that uses the harness. cloud is settings such as
// NAME=value, which stand in for the user's cloud accounts.
func Main(m *testing.M, cloud []string) {
	if err := isolate(cloud); err != nil {
		fmt.Fprintln(os.Stderr, "harness:", err)
		os.Exit(1)
	}
	code := m.Run()
	if reports := raceReports("*"); reports != "" {
		fmt.Fprintf(os.Stderr, "FAIL: prunefs has a data race:\n%s", reports)
		code = 1
	}
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

var cloudVariable = regexp.MustCompile(`^(AWS|AZURE|GOOGLE|STORAGE_EMULATOR)_`)

// isolate keeps every child process away from the user's caches, logs and cloud accounts.
func isolate(cloud []string) (err error) {
	scratch, err = os.MkdirTemp("", "prunefs-test-")
	if err != nil {
		return err
	}
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		return fmt.Errorf("go env: %w", err)
	}
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); cloudVariable.MatchString(name) {
			_ = os.Unsetenv(name)
		}
	}
	for _, entry := range append(cloud,
		"GOCACHE="+strings.TrimSpace(string(goCache)),
		"GORACE=atexit_sleep_ms=0 log_path="+filepath.Join(scratch, "race"),
		"PATH="+filepath.Join(scratch, "bin")+":"+os.Getenv("PATH"),
		"XDG_CACHE_HOME="+filepath.Join(scratch, "cache"),
		"XDG_STATE_HOME="+filepath.Join(scratch, "state"),
		"PYTHONDONTWRITEBYTECODE=1",
	) {
		name, value, _ := strings.Cut(entry, "=")
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

// Race reports whether the tests, and so the binary, run under the race detector,
// which multiplies time and memory.
var Race = sync.OnceValue(func() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
})

// raceReports returns and removes the reports of the processes whose ids match pid.
func raceReports(pid string) string {
	var all strings.Builder
	files, _ := filepath.Glob(filepath.Join(scratch, "race."+pid))
	for _, file := range files {
		report, _ := os.ReadFile(file)
		all.Write(report)
		_ = os.Remove(file)
	}
	return all.String()
}

var build = sync.OnceValues(func() (string, error) {
	if scratch == "" {
		return "", fmt.Errorf("TestMain must call harness.Main")
	}
	// Go's test cache sees only the files that the test process itself opens.
	watchSources()
	binary := filepath.Join(scratch, "bin", "prunefs")
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", Race()), "-o", binary, "./cmd/prunefs")
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building prunefs: %w\n%s", err, output)
	}
	return binary, nil
})

// watchSources lists every folder of the project, which makes a cached test result
// depend on the size and time of each file in it.
func watchSources() {
	_ = filepath.WalkDir(Root(), func(path string, entry os.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || path == Root() {
			return nil //nolint:nilerr // a folder that cannot be read holds no source
		}
		if strings.HasPrefix(entry.Name(), ".") || entry.Name() == "mnt" {
			return filepath.SkipDir
		}
		return nil
	})
}

// Binary returns the path of prunefs, which is built on first use and then on PATH.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// Root returns the top folder of the project.
func Root() string { return root() }

var root = sync.OnceValue(func() string {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(fmt.Errorf("go env GOMOD: %w", err))
	}
	return filepath.Dir(strings.TrimSpace(string(goMod)))
})

// Lake returns the sample lake, which tests must not change.
func Lake() string { return filepath.Join(Root(), "testdata", "lake") }

// Testdata returns the path of a file under integration/testdata.
func Testdata(name string) string { return filepath.Join(Root(), "integration", "testdata", name) }

// WriteFile writes a file, and the folders above it, and returns its path.
func WriteFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// ReadFile returns the content of a file, which may be in a mount.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	content, err := Within(t, "reading "+path, func() ([]byte, error) { return os.ReadFile(path) })
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
