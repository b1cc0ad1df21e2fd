package bind

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/table"
	"prunefs/views/route"
)

// Misplaced says why a word cannot follow a view, or returns nil if it can.
func (b *Binder) Misplaced(v *route.View, word string) (err error) {
	switch rule := b.byWord[word].misplaced; {
	case word == route.From:
		err = errors.New("from/ must come right after a predicate that lacks its value, as in where/id.in/from/VIEW/end, or after a join's keys")
	case word == route.End:
		err = errors.New("end/ has no from/ to close")
	case HasCSVOptions(v) && word != wordCSV && word != route.As && word != "":
		err = ErrOnlyCSV
	case rule != nil:
		err = rule(b, v, word)
	}
	if err != nil {
		return route.BadArgument(err)
	}
	return nil
}

// ErrOnlyCSV is for anything after csv/ that its options would not apply to.
var ErrOnlyCSV = errors.New("csv/ must be the last step, and be followed by data.csv or as/NAME.csv")

// HasCSVOptions reports whether a view ends with csv/.
func HasCSVOptions(v *route.View) bool { return v.Last().Word == wordCSV }

// checkPlacement returns an error for the first step in a wrong place.
func (b *Binder) checkPlacement(v *route.View) error {
	for i, s := range v.Steps {
		if err := b.Misplaced(v.Head(i), s.Word); err != nil {
			return err
		}
	}
	return nil
}

// HasVersions reports whether a format's tables take version/ and have a snapshot file.
func HasVersions(t table.Traits) bool { return t.Versions }

func hasRefs(t table.Traits) bool    { return t.Refs }
func hasChanges(t table.Traits) bool { return t.Changes }

// Lacks returns an error unless a node's format has some trait. It names the formats that do.
func (b *Binder) Lacks(n *route.Node, what string, has func(table.Traits) bool) error {
	if has(n.Traits()) {
		return nil
	}
	var names, markers []string
	for _, format := range b.lake.Formats {
		if traits := format.Traits(); has(traits) {
			names, markers = append(names, traits.Name), append(markers, traits.Marker.Folder)
		}
	}
	return fmt.Errorf("%s is not %s, so it has no %s (that takes a %s folder)",
		n.Title(), strings.Join(names, " or "), what, strings.Join(markers, " or "))
}

func firstIf(has func(table.Traits) bool) func(*Binder, *route.View, string) error {
	return func(b *Binder, v *route.View, word string) error {
		if err := b.Lacks(v.Node, word+"/", has); err != nil || len(v.Steps) == 0 {
			return err
		}
		return fmt.Errorf("%s/ must be the first step, right after the table", word)
	}
}

func firstOnFolder(_ *Binder, v *route.View, _ string) error {
	if !v.Node.Traits().Folder {
		return fmt.Errorf("files/ works on a folder, and %s is not one; filter on filename instead", v.Node.Title())
	}
	if len(v.Steps) > 0 {
		return errors.New("files/ must be the first step, right after the folder")
	}
	return nil
}

func afterSource(b *Binder, v *route.View, _ string) error {
	if slices.ContainsFunc(v.Steps, func(s route.Step) bool { return b.byWord[s.Word].request == nil }) {
		return errors.New("meta/ must come right after the table, or after files/, version/ or asof/")
	}
	return nil
}

func afterWhere(_ *Binder, v *route.View, _ string) error {
	if last := v.Last(); last.Sealed || last.Word != route.Where && last.Word != wordOr {
		return errors.New("or/ must come right after where/PREDICATE or another or/PREDICATE")
	}
	return nil
}

// mistake returns the row of a word that people try for a step, which is wrong everywhere.
func mistake(word, advice string) Step {
	return Step{Word: word, shape: route.Mistaken, misplaced: func(*Binder, *route.View, string) error {
		return fmt.Errorf("there is no step %s/; use %s", word, advice)
	}}
}
