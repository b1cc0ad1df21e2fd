package harness

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Timeout is how long one command or one call on a mount may take. It catches
// hangs, so it is far above what a slow, busy machine needs.
func Timeout() time.Duration {
	if Race() {
		return 10 * time.Minute
	}
	return 3 * time.Minute
}

// Result is what a finished command left.
type Result struct {
	Stdout, Stderr string
	Code           int // -1 if a signal ended it
}

// Command returns a command that is killed, with its children, after Timeout or
// when the test ends.
func Command(t testing.TB, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), Timeout())
	t.Cleanup(cancel)
	return commandUntil(ctx, program, args)
}

// Background returns a command, such as a server, that may run until the test ends.
func Background(t testing.TB, program string, args ...string) *exec.Cmd {
	return commandUntil(t.Context(), program, args)
}

func commandUntil(ctx context.Context, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Finish runs a Command to its end. Only a hang or a failure to start fails the test.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	exited, err := Within(t, cmd.String(), func() (*exec.ExitError, error) {
		err := cmd.Run()
		if exited, ok := errors.AsType[*exec.ExitError](err); ok {
			return exited, nil
		}
		return nil, err
	})
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, stderr.String())
	}
	result := Result{Stdout: stdout.String(), Stderr: stderr.String()}
	if exited != nil {
		result.Code = exited.ExitCode()
	}
	return result
}

// Succeed runs a Command that must exit with 0, and returns its standard output.
func Succeed(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	result := Finish(t, cmd)
	if result.Code != 0 {
		t.Fatalf("%s: exit status %d\n%s%s", cmd, result.Code, lastBytes(result.Stdout), lastBytes(result.Stderr))
	}
	return result.Stdout
}

func lastBytes(text string) string { return text[max(len(text)-16<<10, 0):] }

// Exec runs a program, which may fail.
func Exec(t testing.TB, program string, args ...string) Result {
	t.Helper()
	return Finish(t, Command(t, program, args...))
}

// Output runs a program that must succeed, and returns its standard output.
func Output(t testing.TB, program string, args ...string) string {
	t.Helper()
	return Succeed(t, Command(t, program, args...))
}

// Prunefs runs the binary, which may fail.
func Prunefs(t testing.TB, args ...string) Result {
	t.Helper()
	return Exec(t, Binary(t), args...)
}

// Cat returns what `prunefs cat args...` prints. It must succeed.
func Cat(t testing.TB, args ...string) string {
	t.Helper()
	return Output(t, Binary(t), append([]string{"cat"}, args...)...)
}

// Shell runs a bash script in dir, with args as $1 and on. Every command of it must succeed.
func Shell(t testing.TB, dir, script string, args ...string) string {
	t.Helper()
	cmd := Command(t, "bash", append([]string{"-euc", script, "bash"}, args...)...)
	cmd.Dir = dir
	return Succeed(t, cmd)
}

// Python runs program, which is a file under integration/testdata if it ends in
// .py and source code otherwise. Call NeedPython first.
func Python(t testing.TB, program string, args ...string) string {
	t.Helper()
	start := []string{"-c", program}
	if strings.HasSuffix(program, ".py") {
		start = []string{Testdata(program)}
	}
	return Output(t, "python3", append(start, args...)...)
}

// DuckDB returns the result of sql as CSV with a header. Its zone is UTC.
func DuckDB(t testing.TB, sql string) string {
	t.Helper()
	Need(t, "duckdb")
	cmd := Command(t, "duckdb", "-no-init", "-csv", "-c", "set autoinstall_known_extensions=false;"+sql)
	cmd.Env = append(cmd.Environ(), "TZ=UTC")
	return Succeed(t, cmd)
}

// Within returns what call returns, or fails the test if that takes longer than
// Timeout. The call is freed when the test's mounts are taken down.
func Within[T any](t testing.TB, what string, call func() (T, error)) (T, error) {
	t.Helper()
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = call()
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-time.After(Timeout() - time.Second):
		t.Fatalf("%s: no answer in %v", what, Timeout())
	}
	return value, err
}

// Eventually waits until holds returns true, and fails the test if it never does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(Timeout() / 3)
	for pause := time.Millisecond; !holds(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
