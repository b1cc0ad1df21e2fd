// Package route splits a path into real entries, steps and an ending:
//
//	sales/orders / where/id.lt.5 / order/id / data.csv
//	   entries         step          step      ending
//
// It never reads a step's argument, so it needs no schema, and a bad argument still gives
// a route. All that it knows of a step is its word and its Shape.
package route

import (
	"path"
	"strings"
)

// The words that give a path its structure.
const (
	// Where is also the step that a value under by/ stands for.
	Where = "where"
	// From and End enclose an inner view. In the wrong place each becomes a step, so that
	// the directory exists and can say what is wrong.
	From = "from"
	End  = "end"

	// As is followed by a name of the user's choice for a data file.
	As = "as"
	// Parts and Hive start a dataset.
	Parts = "parts"
	Hive  = "hive"

	// ErrorFile and HelpFile are about a directory, and not made from its rows.
	ErrorFile = "error"
	HelpFile  = "help"
)

// Shape says which segments after a step's word belong to the step.
type Shape uint8

// The shapes.
const (
	// Plain steps take one segment.
	Plain Shape = iota
	// Nesting steps take one segment, and then perhaps from/VIEW/end.
	Nesting
	// Zoned steps take segments until they name a time zone.
	Zoned
	// Listing steps take a column, and are then a directory of its values.
	Listing
	// Mistaken words are no steps, but what people try first. They take a segment unless
	// it is a file's name, only so that an error file can name the right word.
	Mistaken
)

// Step is a word and its argument, as they stand in the path.
type Step struct {
	Word     string
	Argument string
	Shape    Shape
	Inner    *View // the view between from/ and end/
	// Sealed keeps the next step from pairing with this one, because this ends a
	// named view or is a value of by/.
	Sealed bool
}

// View is a table and the steps applied to it.
type View struct {
	Node  *Node
	Steps []Step
}

// Last returns the final step, or the zero step if there is none.
func (v *View) Last() Step {
	if len(v.Steps) == 0 {
		return Step{}
	}
	return v.Steps[len(v.Steps)-1]
}

// Head returns the view of only the first steps.
func (v *View) Head(steps int) *View { return &View{Node: v.Node, Steps: v.Steps[:steps:steps]} }

// ListsValues reports whether the view's directory holds the values of a column, and no files.
func (v *View) ListsValues() bool { return v.Last().Shape == Listing }

// Route is the structure of a path. At most one of Pending, File and Dataset is set.
type Route struct {
	Path []string
	View *View
	// Open is the inner view that the path ends in, if it ends before an end/.
	Open *View

	Pending string   // a word that still lacks its argument
	File    string   // the name of an output file; for as/NAME.EXT it is data.EXT
	Dataset []string // parts or hive, and the segments below it

	// Unreachable is why some source could not be listed. The route then rests on older
	// listings, which is enough to reach an error file, but not to read any other.
	Unreachable error

	ending int // how many of the last segments are below the view's directory
}

// Current returns the view that the path's next step would extend.
func (r *Route) Current() *View {
	if r.Open != nil {
		return r.Open
	}
	return r.View
}

// IsReal reports whether the path ends at a table or folder with no step applied.
func (r *Route) IsReal() bool {
	return len(r.Current().Steps) == 0 && r.Pending == "" && r.File == "" && r.Dataset == nil
}

// Directory returns the path of the directory whose error file speaks for the route.
func (r *Route) Directory() []string { return r.Path[:len(r.Path)-r.ending] }

// Split returns the segments of a path from the root, as the kernel would give them.
func Split(text string) []string {
	return strings.FieldsFunc(path.Clean("/"+text), func(c rune) bool { return c == '/' })
}

// Join spells a path from the root.
func Join(segments []string) string { return "/" + strings.Join(segments, "/") }

// Word returns a segment without the @ that keeps a real entry from hiding a word.
func Word(segment string) string { return strings.TrimPrefix(segment, "@") }
