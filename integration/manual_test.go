package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"prunefs/integration/harness"
)

// TestManual runs the examples of the manual, in order, in a folder that looks like a clone.
// A page that does not mount the sample lake finds it at mnt; one that mounts S3 is left out.
//
// In a ```console block, a line that starts with "$ " is a command, which goes on over
// indented lines. It must succeed and print the lines below it, if any, where "..." stands for
// any text. A block of another kind whose first line is a comment with a file's name is
// that file. Commands that need S3, root or Go's other tools are left out.
func TestManual(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(harness.Root(), "docs", "*.md"))
	for _, path := range append(pages, filepath.Join(harness.Root(), "README.md")) {
		page := harness.ReadFile(t, path)
		if !strings.Contains(page, "```console") || strings.Contains(page, "\n$ prunefs mount s3://") {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			harness.NeedFUSE(t)
			harness.Binary(t)
			dir := pretendClone(t)
			if !strings.Contains(page, "mount testdata/lake mnt") && !strings.Contains(page, "mount testdata/airport mnt") {
				harness.MountAt(t, dir+"/mnt", harness.Lake())
			}
			for _, e := range examplesOf(t, page, dir) {
				t.Run(strings.Fields(e.command)[0], func(t *testing.T) { e.check(t, dir) })
			}
		})
	}
}

// pretendClone returns a new folder with a link to the project's testdata.
func pretendClone(t *testing.T) string {
	dir := t.TempDir()
	t.Cleanup(func() { harness.DetachBelow(dir) })
	if err := os.Symlink(filepath.Join(harness.Root(), "testdata"), filepath.Join(dir, "testdata")); err != nil {
		t.Fatal(err)
	}
	return dir
}

type example struct{ command, output string }

var (
	codeBlock     = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	fileHeading   = regexp.MustCompile(`^# ([\w.]+)\n`)
	commandLines  = regexp.MustCompile(`^.*\n(?:    .*\n)*`)
	prompt        = regexp.MustCompile(`(?m)^\$ `)
	notRunnable   = regexp.MustCompile(`s3://|^(sudo|go|git|apt|cd) |\.ci/run|build\.sh`)
	pythonImports = regexp.MustCompile(`import (\w+)`)
)

// examplesOf returns a page's commands, and writes its files to dir.
func examplesOf(t *testing.T, page, dir string) []example {
	var examples []example
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		language, text := block[1], block[2]
		if name := fileHeading.FindStringSubmatch(text); name != nil && language != "console" {
			harness.WriteFile(t, filepath.Join(dir, name[1]), text)
		}
		if language != "console" {
			continue
		}
		for _, entry := range prompt.Split(text, -1)[1:] {
			command := commandLines.FindString(entry)
			e := example{strings.ReplaceAll(command, "go run ./cmd/prunefs", "prunefs"), entry[len(command):]}
			if !notRunnable.MatchString(e.command) {
				examples = append(examples, e)
			}
		}
	}
	return examples
}

func (e example) check(t *testing.T, dir string) {
	program := strings.Fields(e.command)[0]
	harness.Need(t, program)
	if module := pythonImports.FindStringSubmatch(e.command); module != nil && program == "python3" {
		harness.NeedPython(t, module[1])
	}
	script := e.command
	if strings.HasPrefix(e.output, program+": ") { // the program's own message, perhaps of a failure
		script = "{ " + script + "} 2>&1 || true"
	}
	got := harness.Shell(t, dir, "export LC_ALL=C.UTF-8 MAKELEVEL=\n"+script)
	want := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(e.output)), `\.\.\.`, ".*")
	if e.output != "" && !regexp.MustCompile("^(?s)"+want+"$").MatchString(strings.TrimSpace(got)) {
		t.Errorf("$ %s%s\nbut the manual shows:\n%s", e.command, got, e.output)
	}
}
