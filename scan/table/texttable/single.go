package texttable

import "strings"

// singleColumn watches the rows of what seems to be one column. A title or a wrong separator
// makes no ragged row there, so it takes other signs to notice them.
type singleColumn struct {
	shared string // the other separators that every row holds

	lastLine int
	// heading is the line of the last word, if that follows an empty row and no number
	// precedes it: the look of a header below a title.
	heading int
	numbers int
}

func (c *singleColumn) observe(r row, headerLine int) {
	if len(r.values) > 1 {
		return
	}
	c.shared = heldBy(r.values[0], c.shared)
	switch {
	case number().MatchString(r.values[0]):
		c.numbers++
	case c.numbers == 0 && r.line > max(c.lastLine, headerLine)+1:
		c.heading = r.line
	default:
		c.heading = 0
	}
	c.lastLine = r.line
}

func (c *singleColumn) check(f *file, name string) error {
	switch inHeader := heldBy(name, c.shared); {
	case f.rows > 0 && inHeader != "" && f.separator == '\t':
		return f.errorAt(f.headerLine, "every line holds %q, and none a tab; name the file .csv if that separates its columns, "+
			"or .txt if each line is one value", inHeader[0])
	case f.rows > 1 && c.shared != "" && f.separator == ',':
		return f.errorAt(f.headerLine, "every row holds %q, and the header does not; remove any title above the header, "+
			"or name the file .txt if each line is one value", c.shared[0])
	case c.heading > 0 && c.numbers > 0:
		return f.errorAt(f.headerLine, "this may be a title, with the header on line %d; remove the title, or the empty row if it is none", c.heading)
	}
	return nil
}

// heldBy returns those of some characters that a value holds.
func heldBy(value, characters string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(value, r) {
			return r
		}
		return -1
	}, characters)
}
