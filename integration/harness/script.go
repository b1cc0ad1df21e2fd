package harness

import (
	"flag"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the expected output in test scripts")

// Scripts runs every .txtar file in dir as a testscript. A script has the test's
// environment, with prunefs on PATH, and:
//
//	$LAKE, $TESTDATA   the sample lake and integration/testdata
//	mount ARGS...      runs `prunefs mount ARGS...`; may be negated with !
//	prunefs ARGS...    runs the binary; may be negated with !
//	need NAME...       a program, python:MODULE, fuse, or corpus, which sets $CORPUS
//
// Whatever is mounted below $WORK is unmounted when the script ends.
func Scripts(t *testing.T, dir string) {
	binary := Binary(t)
	prunefs := func(script *testscript.TestScript, negated bool, args []string) {
		if err := script.Exec(binary, args...); (err != nil) != negated {
			script.Fatalf("prunefs: error %v, want failure: %v", err, negated)
		}
	}
	testscript.Run(t, testscript.Params{
		Dir:           dir,
		Setup:         setUpScript,
		UpdateScripts: *update,
		Deadline:      time.Now().Add(3 * Timeout()),
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"prunefs": prunefs,
			"need":    needInScript,
			"mount": func(script *testscript.TestScript, negated bool, args []string) {
				NeedFUSE(testOf(script))
				prunefs(script, negated, append([]string{"mount"}, args...))
			},
		},
	})
}

type testKey struct{}

func testOf(script *testscript.TestScript) testing.TB { return script.Value(testKey{}).(testing.TB) }

func setUpScript(env *testscript.Env) error {
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); env.Getenv(name) == "" || name == "HOME" {
			env.Setenv(name, value)
		}
	}
	env.Setenv("LAKE", Lake())
	env.Setenv("TESTDATA", Testdata(""))
	env.Values[testKey{}] = env.T()
	// A client that waits on a stuck mount cannot be killed until the mount goes.
	watchdog := time.AfterFunc(Timeout(), func() { DetachBelow(env.WorkDir) })
	env.Defer(func() {
		watchdog.Stop()
		DetachBelow(env.WorkDir)
	})
	return nil
}

func needInScript(script *testscript.TestScript, _ bool, names []string) {
	t := testOf(script)
	for _, name := range names {
		switch module, isModule := strings.CutPrefix(name, "python:"); {
		case isModule:
			NeedPython(t, module)
		case name == "fuse":
			NeedFUSE(t)
		case name == "corpus":
			script.Setenv("CORPUS", Corpus(t))
		default:
			Need(t, name)
		}
	}
}
