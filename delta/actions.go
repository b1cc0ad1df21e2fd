package delta

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/parquet-go/jsonlite"

	"prunefs/scan"
	"prunefs/scan/vector"
)

// changes is what some part of a log says. Actions that readers do not need are
// left out.
type changes struct {
	blocks             []*block
	protocol, metadata string // the newest of each as JSON, or ""
	sidecars           []sidecar
}

// append adds changes that come later in the log.
func (c *changes) append(later changes) {
	c.blocks = append(c.blocks, later.blocks...)
	c.sidecars = append(c.sidecars, later.sidecars...)
	if later.protocol != "" {
		c.protocol = later.protocol
	}
	if later.metadata != "" {
		c.metadata = later.metadata
	}
}

// sidecar is a Parquet file that holds some of the add actions of a checkpoint.
type sidecar struct {
	uri      string
	size     int64
	modified time.Time
}

// fileAction is an add or a remove. Its strings are lent.
type fileAction struct {
	name            string // see tableLog.canonical
	removed         bool
	size, modified  int64
	rows            int64
	partitionValues string // a JSON object
	stats           string // a JSON object, or ""
	deletions       *deletionVector
}

// actionParser collects the actions of one commit or checkpoint, or of a range.
type actionParser struct {
	log     *tableLog
	files   blockBuilder
	changes changes
	scratch []byte
}

func (l *tableLog) newParser(version int64) *actionParser {
	return &actionParser{log: l, files: blockBuilder{version: version}}
}

func (p *actionParser) finish() changes {
	p.changes.blocks = p.files.finish()
	return p.changes
}

func (p *actionParser) parseLines(lines string) error {
	p.files.expected = strings.Count(lines, "\n") + 1
	return parseActions(lines, p.parseAction)
}

// parseActions visits the action on each line that is not blank. visit must consume it.
func parseActions(lines string, visit func(c *cursor, kind string)) error {
	var c cursor
	for line := range strings.Lines(lines) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		c = newCursor(line)
		c.object(func(kind string) { visit(&c, kind) })
		if err := c.end(); err != nil {
			return fmt.Errorf("bad action %.60q: %w", line, err)
		}
	}
	return nil
}

func (p *actionParser) parseAction(c *cursor, kind string) {
	switch kind {
	case "add", "remove":
		p.parseFile(c, kind == "remove")
	case "protocol":
		p.changes.append(changes{protocol: strings.Clone(c.find(nil))})
	case "metaData":
		p.changes.append(changes{metadata: strings.Clone(c.find(nil))})
	case "sidecar":
		p.parseSidecar(c)
	default:
		c.raw()
	}
}

func (p *actionParser) parseFile(c *cursor, removed bool) {
	action := fileAction{removed: removed, size: scan.Unknown}
	present := c.object(func(key string) {
		switch {
		case key == "path":
			action.name = c.string()
		case key == "deletionVector":
			action.deletions = parseDeletionVector(c)
		case removed:
			c.raw()
		case key == "size":
			action.size = c.integer(scan.Unknown)
		case key == "modificationTime":
			action.modified = c.integer(0)
		case key == "partitionValues":
			action.partitionValues = c.find(nil)
		case key == "stats":
			var err error // statistics that cannot be read are no statistics
			p.scratch, err = jsonlite.AppendUnquote(p.scratch[:0], c.raw())
			if err == nil {
				action.stats = vector.AsString(p.scratch)
			}
		default:
			c.raw()
		}
	})
	if present {
		c.fail(p.add(action))
	}
}

var errNoPath = errors.New("a file has no path")

// add records an action whose name is still the URI that the log gave.
func (p *actionParser) add(action fileAction) error {
	if action.name == "" {
		return errNoPath
	}
	if action.size < 0 && !action.removed {
		return fmt.Errorf("the file %s has no size", action.name)
	}
	action.name = p.log.canonical(action.name)
	action.rows = numRecords(action.stats)
	p.files.add(&action)
	return nil
}

func (p *actionParser) parseSidecar(c *cursor) {
	var file sidecar
	present := c.object(func(key string) {
		switch key {
		case "path":
			file.uri = strings.Clone(c.string())
		case "sizeInBytes":
			file.size = c.integer(0)
		case "modificationTime":
			file.modified = time.UnixMilli(c.integer(0))
		default:
			c.raw()
		}
	})
	if present {
		p.changes.sidecars = append(p.changes.sidecars, file)
	}
}
