package harness

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing ends a test that lacks something: a skip for users, a failure in CI.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Need ends the test unless every program is on PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Missing(t, "needs %s on PATH", program)
		}
	}
}

// NeedPython ends the test unless the python3 on PATH has every module.
func NeedPython(t testing.TB, modules ...string) {
	t.Helper()
	Need(t, "python3")
	const find = "import sys, importlib.util as u; print(*(m for m in sys.argv[1:] if not u.find_spec(m)), end='')"
	if absent := Output(t, "python3", append([]string{"-c", find}, modules...)...); absent != "" {
		Missing(t, "needs Python modules: %s", absent)
	}
}

// NeedFUSE ends the test unless this user can mount.
func NeedFUSE(t testing.TB) {
	t.Helper()
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		Missing(t, "needs FUSE: %v", err)
	}
	_ = device.Close()
	if os.Geteuid() != 0 {
		Need(t, "fusermount3")
	}
}

// NeedRoot ends the test unless it runs as root.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Missing(t, "needs root")
	}
}

// Corpus returns the folder of the conformance corpus: $PRUNEFS_CORPUS, or shared/corpus
// beside the project. No package installs it, so even CI goes without unless it is named.
func Corpus(t testing.TB) string {
	t.Helper()
	named := os.Getenv("PRUNEFS_CORPUS")
	folder := cmp.Or(named, filepath.Join(Root(), "..", "shared", "corpus"))
	_, err := os.Stat(filepath.Join(folder, "cases.tsv"))
	switch {
	case err != nil && named != "":
		t.Fatalf("PRUNEFS_CORPUS: %v", err)
	case err != nil:
		t.Skipf("needs the conformance corpus (set PRUNEFS_CORPUS): %v", err)
	}
	return folder
}
