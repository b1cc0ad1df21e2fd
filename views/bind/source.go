package bind

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"prunefs/scan/meta"
	"prunefs/scan/table"
	"prunefs/scan/text"
	"prunefs/scan/vector"
	"prunefs/views/grammar"
	"prunefs/views/route"
	"prunefs/views/suggest"
)

// The steps in this file come right after a table, and say what of it is read.

// byPatterns splits at the commas outside brackets and braces, then decodes.
func byPatterns(s route.Step) (table.Request, error) {
	var patterns []string
	start, depth := 0, 0
	for i, c := range s.Argument {
		switch {
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth = max(depth-1, 0)
		case c == ',' && depth == 0:
			patterns, start = append(patterns, grammar.Unescape(s.Argument[start:i])), i+1
		}
	}
	return table.Request{Patterns: append(patterns, grammar.Unescape(s.Argument[start:]))}, nil
}

func byVersion(s route.Step) (table.Request, error) {
	// Some writers draw negative snapshot ids.
	if id, err := strconv.ParseInt(s.Argument, 10, 64); err == nil && len(s.Argument) > 10 {
		return table.Request{Selector: table.ByVersion(id)}, nil
	}
	version, err := wholeNumber(s.Word, s.Argument)
	return table.Request{Selector: table.ByVersion(version)}, err
}

func byTime(s route.Step) (table.Request, error) {
	at, err := text.Parse(vector.TimestampType(vector.Micros, true), grammar.Unescape(s.Argument))
	if err != nil {
		return table.Request{}, fmt.Errorf("asof/ takes a time: %w", err)
	}
	return table.Request{Selector: table.ByTime(time.UnixMicro(at.Int))}, nil
}

func byRef(s route.Step) (table.Request, error) {
	return table.Request{Selector: table.ByRef(grammar.Unescape(s.Argument))}, nil
}

func byChanges(s route.Step) (_ table.Request, err error) {
	from, to, bounded := strings.Cut(grammar.Unescape(s.Argument), ",")
	changes := table.Changes{To: -1}
	changes.From, err = wholeNumber(s.Word, from)
	if err == nil && bounded {
		changes.To, err = wholeNumber(s.Word, to)
	}
	if err == nil && bounded && changes.To < changes.From {
		err = fmt.Errorf("changes/ takes the older version first, as in changes/%d,%d", changes.To, changes.From)
	}
	return table.Request{Selector: changes}, err
}

// wholeNumber reads a step's argument of digits, which underscores may group.
func wholeNumber(word, argument string) (int64, error) {
	n, err := strconv.ParseUint(strings.ReplaceAll(strings.TrimSpace(grammar.Unescape(argument)), "_", ""), 10, 63)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%s/ takes a number of at most 18 digits, not %q", word, argument)
	}
	if err != nil {
		return 0, fmt.Errorf("%s/ takes a whole number in plain digits, such as 1000, not %q", word, argument)
	}
	return int64(n), nil
}

// Arguments returns the arguments that the directory of a word lists. Most list none,
// since theirs are endless.
func Arguments(n *route.Node, word string) []string {
	if word != wordMeta {
		return nil
	}
	return slices.Concat(meta.Names, n.Traits().Metadata)
}

func (b *binding) metadata(s route.Step) error {
	node, snapshot := b.query.View.Node, b.query.Snapshot
	if snapshot.Rows != nil {
		return fmt.Errorf("meta/ describes Parquet files, and %s has none", node.Title())
	}
	plan, found := meta.Open(s.Argument, snapshot)
	if !found {
		has := func(t table.Traits) bool { return slices.Contains(t.Metadata, s.Argument) }
		if !slices.ContainsFunc(b.query.binder.lake.Formats, func(f table.Format) bool { return has(f.Traits()) }) {
			names := Arguments(node, wordMeta)
			return fmt.Errorf("meta/ has the tables %s, and no %q%s", strings.Join(names, ", "), s.Argument, suggest.DidYouMean(s.Argument, names))
		}
		if err := b.query.binder.Lacks(node, "meta/"+s.Argument, has); err != nil {
			return err
		}
		if snapshot.Metadata == nil {
			return fmt.Errorf("meta/%s must come right after the table", s.Argument)
		}
		plan = snapshot.Metadata(s.Argument)
	}
	b.title, b.MixesFiles = wordMeta+"/"+s.Argument, true
	b.scan(plan, len(plan.Fields()))
	return nil
}
