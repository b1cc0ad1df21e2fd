package integration

import (
	"testing"

	"prunefs/integration/harness"
)

func icebergCorpus(t *testing.T) string { return harness.Corpus(t) + "/iceberg" }

func TestIcebergCorpus(t *testing.T) {
	runCases(t, icebergCorpus(t), "", func(t *testing.T, folder string) *harness.Mounted { return harness.Mount(t, folder) })
}
