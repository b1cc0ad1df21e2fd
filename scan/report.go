package scan

import (
	"fmt"
	"slices"
	"strings"
)

// Note is one line of a report.
type Note struct{ Key, Value string }

// Report is the content of explain and analyze.
type Report struct {
	// EstimatedRows is the estimate for the plan explained last. Each step adjusts it.
	EstimatedRows int64

	notes []Note
}

// The keys of lines that are written in more than one place.
const (
	EstimateKey  = "estimated rows"
	BloomKey     = "row groups skipped by bloom filters"
	PageIndexKey = "rows skipped by page indexes"
)

// Add appends a line.
func (r *Report) Add(key, value string) { r.notes = append(r.notes, Note{key, value}) }

// AddAll appends the lines of another report, with a prefix on each key.
func (r *Report) AddAll(prefix string, other *Report) {
	other.Set(EstimateKey, fmt.Sprint(other.EstimatedRows))
	for _, note := range other.notes {
		r.Add(prefix+note.Key, note.Value)
	}
}

// Set replaces the line with the given key, or else appends one.
func (r *Report) Set(key, value string) {
	if i := slices.IndexFunc(r.notes, func(n Note) bool { return n.Key == key }); i >= 0 {
		r.notes[i].Value = value
		return
	}
	r.Add(key, value)
}

// SetShare sets a line to "kept/total".
func (r *Report) SetShare(key string, kept, total int64) { r.Set(key, fmt.Sprint(kept, "/", total)) }

var lineBreaks = strings.NewReplacer("\n", `\n`, "\r", `\r`)

// String returns the report as "key: value" lines.
func (r *Report) String() string {
	r.Set(EstimateKey, fmt.Sprint(r.EstimatedRows))
	var b strings.Builder
	for _, note := range r.notes {
		fmt.Fprintf(&b, "%s: %s\n", note.Key, lineBreaks.Replace(note.Value))
	}
	return b.String()
}
