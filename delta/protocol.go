package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// protocol says what a client must understand to use a version.
type protocol struct {
	MinReaderVersion int
	ReaderFeatures   []string
	WriterFeatures   []string
}

const maxReaderVersion = 3

var supportedFeatures = []string{
	"columnMapping",
	"deletionVectors",
	"timestampNtz", "timestampWithoutTimezone",
	"typeWidening", "typeWidening-preview",
	"v2Checkpoint",
	"vacuumProtocolCheck",
	"variantType", "variantType-preview",
	"variantShredding", "variantShredding-preview",
}

// parseProtocol refuses a version that needs something this reader lacks. Like
// parseSchema's, its errors complete a sentence that starts with the version.
func parseProtocol(action string) (*protocol, error) {
	if action == "" {
		return nil, errors.New("has no protocol action")
	}
	var p protocol
	if err := json.Unmarshal([]byte(action), &p); err != nil {
		return nil, fmt.Errorf("has a bad protocol action: %w", err)
	}
	if p.MinReaderVersion < 1 || p.MinReaderVersion > maxReaderVersion {
		return nil, fmt.Errorf("needs Delta reader version %d, and prunefs reads 1 to %d", p.MinReaderVersion, maxReaderVersion)
	}
	unknown := slices.DeleteFunc(slices.Clone(p.ReaderFeatures), func(f string) bool { return slices.Contains(supportedFeatures, f) })
	if len(unknown) > 0 {
		return nil, fmt.Errorf("needs a Delta reader feature that prunefs does not support: %s", strings.Join(unknown, ", "))
	}
	return &p, nil
}

func (p *protocol) allowsColumnMapping() bool {
	return p.MinReaderVersion == 2 || slices.Contains(p.ReaderFeatures, "columnMapping")
}
