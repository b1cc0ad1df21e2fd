package views

import (
	"errors"
	"fmt"
	"slices"
)

// choosesSource reports whether a word says which files the table consists of.
func choosesSource(word string) bool {
	return word == wordFiles || word == wordVersion || word == wordAsOf
}

// misplaced says why word cannot follow the view, or returns nil if it can.
func (v *view) misplaced(word string) error {
	first := len(v.steps) == 0
	switch word {
	case wordFiles:
		if !v.table.traits().Folder {
			return fmt.Errorf("files/ works on a folder, and %s is not one; filter on filename instead", v.table.title())
		}
		if !first {
			return errors.New("files/ must be the first step, right after the folder")
		}
	case wordVersion, wordAsOf:
		if !v.table.traits().Versions {
			return needsDelta(word+"/", v.table)
		}
		if !first {
			return fmt.Errorf("%s/ must be the first step, right after the table", word)
		}
	case wordMeta:
		if slices.ContainsFunc(v.steps, func(s step) bool { return !choosesSource(s.word) }) {
			return errors.New("meta/ must come right after the table, or after files/, version/ or asof/")
		}
	case wordOr:
		if !v.last().takesAlternative() {
			return errors.New("or/ must come right after where/PREDICATE or another or/PREDICATE")
		}
	case wordFrom:
		return errors.New("from/ must come right after a predicate that lacks its value, as in where/id.in/from/VIEW/end")
	case wordEnd:
		return errors.New("end/ has no from/ to close")
	}
	return nil
}

func needsDelta(what string, table *node) error {
	return fmt.Errorf("%s is not a Delta table, so it has no %s (that takes a _delta_log folder)", table.title(), what)
}

// checkPlacement returns an error for the first step in a wrong place.
func (v *view) checkPlacement() error {
	for i, s := range v.steps {
		before := view{table: v.table, steps: v.steps[:i]}
		if err := before.misplaced(s.word); err != nil {
			return badArgument(err)
		}
	}
	return nil
}

// nextWords returns the step directories that the view lists.
func (v *view) nextWords() []string {
	words := slices.Clone(anywhereWords)
	for _, word := range []string{wordOr, wordFiles, wordVersion, wordAsOf} {
		if v.misplaced(word) == nil {
			words = append(words, word)
		}
	}
	return words
}
