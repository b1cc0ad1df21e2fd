package sql

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Source is a table or a subquery after FROM or JOIN.
type Source struct {
	Table   string // its path, with slashes
	From    *Query // in place of Table
	Alias   string
	Version string
	AsOf    string
}

// Join adds a source to those before it. Either Using or On is set.
type Join struct {
	Source
	Left  bool
	Using []string
	On    *Node
}

// fileExtensions end the name of a file, where any other dotted name is a table in a folder.
var fileExtensions = []string{".parquet", ".csv", ".tsv", ".txt"}

// Name returns what qualifies the source's columns: its alias, or else its table's own name.
func (s Source) Name() string {
	if s.Alias != "" || s.Table == "" {
		return s.Alias
	}
	name := path.Base(s.Table)
	if slices.Contains(fileExtensions, path.Ext(name)) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

func (p *parser) source() (s Source) {
	switch {
	case p.take("("):
		s.From = p.query()
		p.expect(")")
	case p.peek().kind == stringToken:
		s.Table = p.advance().text
	default:
		parts := p.column().Parts
		s.Table = strings.Join(parts, "/")
		if last := len(parts) - 1; last > 0 && slices.Contains(fileExtensions, "."+parts[last]) {
			s.Table = strings.Join(parts[:last], "/") + "." + parts[last]
		}
	}
	p.take("for")
	if p.take("version", "as", "of") {
		s.Version = p.count()
	} else if p.take("timestamp", "as", "of") {
		if p.peek().kind != stringToken {
			p.unexpected("a timestamp in quotes")
		}
		s.AsOf = p.advance().text
	}
	s.Alias = p.alias(true)
	return s
}

func (p *parser) joins() []Join {
	var joins []Join
	for joinWords[p.peek().key] {
		var join Join
		switch word := p.peek().key; {
		case p.take("join"), p.take("inner", "join"):
		case p.take("left", "join"), p.take("left", "outer", "join"):
			join.Left = true
		case word == ",":
			p.fail(errors.New("tables are not joined by a comma; write JOIN … ON or JOIN … USING"))
		case word == "right":
			p.fail(errors.New("RIGHT JOIN has no path; swap the tables and write LEFT JOIN"))
		default:
			p.fail(fmt.Errorf("%s JOIN has no path, as JOIN and LEFT JOIN have; make a view of each table and join them in DuckDB", strings.ToUpper(word)))
		}
		join.Source = p.source()
		switch {
		case p.take("using", "("):
			join.Using = list(p, p.name)
			p.expect(")")
		case p.take("on"):
			join.On = p.expression()
		default:
			p.unexpected("ON or USING")
		}
		joins = append(joins, join)
	}
	return joins
}
