// Package integration tests the real binary on real mounts with real clients. It
// knows nothing of the internals: tests type what a user would, through package
// harness, and compare with independent readers such as DuckDB and pyarrow.
package integration

import (
	"testing"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

func TestMain(m *testing.M) { harness.Main(m, s3server.Env()) }

func TestScripts(t *testing.T) { harness.Scripts(t, "testdata/script") }
