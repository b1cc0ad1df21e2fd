// Package sql reads SQL expressions and SELECT statements into a small tree, and
// prints expressions back. It knows nothing of columns or types.
//
// Every construct is a Node with a Kind, a Text and arguments, so that a walk over
// the tree needs few cases. Sugar is removed while parsing: "a NOT IN (…)" is NOT
// around IN, and EXTRACT is a call of date_part. Depth and size are checked as each
// node is made, so code that recurses over a tree needs no limits of its own.
package sql

import (
	"slices"
	"strings"

	"prunefs/scan/lazyregexp"
)

// Kind says what a Node is.
type Kind uint8

// The kinds, with the meaning of Text and Args for each.
const (
	Name      Kind = iota // a column; Parts is its dotted name
	Number                // as written
	String                // without its quotes
	Keyword               // null, true or false
	Star                  // *; Parts is the name before a .*, if there is one
	Operator              // a symbol, or and, or, not, is null, in, between, like, ilike
	Call                  // the function, in lower case
	Cast                  // the type, in lower case; one argument
	TryCast               // the same
	Case                  // conditions and results by turns, then the ELSE result
	Subquery              // see Query
	Subscript             // the second argument in square brackets after the first
)

// Node is an expression.
type Node struct {
	Kind     Kind
	Text     string
	Args     []*Node
	Parts    []string
	Distinct bool // of a Call
	// Filtered says that the last argument of a Call is the condition of its FILTER.
	Filtered bool
	// Qualified says that a Name was written after its table's, and so is no alias.
	Qualified bool
	Query     *Query

	depth, size int
}

// Is reports whether n is the given operator.
func (n *Node) Is(operator string) bool { return n.Kind == Operator && n.Text == operator }

// IsLiteral reports whether n is a number, a string or a keyword.
func (n *Node) IsLiteral() bool { return n.Kind == Number || n.Kind == String || n.Kind == Keyword }

// Column returns the Name with the given parts.
func Column(parts ...string) *Node {
	return &Node{Kind: Name, Text: strings.Join(parts, "."), Parts: parts}
}

// Contains reports whether found holds for n or a node below it, subqueries aside.
func (n *Node) Contains(found func(*Node) bool) bool {
	return found(n) || slices.ContainsFunc(n.Args, func(arg *Node) bool { return arg.Contains(found) })
}

// Rewrite returns n with each topmost node for which change gives another replaced.
func (n *Node) Rewrite(change func(*Node) *Node) *Node {
	if changed := change(n); changed != nil {
		return changed
	}
	rewritten := *n
	rewritten.Args = make([]*Node, len(n.Args))
	for i, arg := range n.Args {
		rewritten.Args[i] = arg.Rewrite(change)
	}
	return &rewritten
}

// The levels of precedence, loosest first.
const (
	orLevel = iota + 1
	andLevel
	notLevel
	isLevel
	compareLevel
	matchLevel
	concatLevel
	sumLevel
	productLevel
	powerLevel
	signLevel
	atomLevel
)

var levels = map[string]int{
	"or": orLevel, "and": andLevel, "is": isLevel,
	"=": compareLevel, "<>": compareLevel, "<": compareLevel, "<=": compareLevel, ">": compareLevel, ">=": compareLevel,
	"in": matchLevel, "between": matchLevel, "like": matchLevel, "ilike": matchLevel, "||": concatLevel, "->": concatLevel, "->>": concatLevel,
	"+": sumLevel, "-": sumLevel, "*": productLevel, "/": productLevel, "//": productLevel, "%": productLevel, "^": powerLevel,
}

func (n *Node) level() int {
	switch {
	case n.Kind == Number && n.Text[0] == '-':
		return signLevel
	case n.Kind != Operator:
		return atomLevel
	case n.Text == "not":
		return notLevel
	case n.Text == "is null":
		return isLevel
	case len(n.Args) == 1:
		return signLevel
	}
	return levels[n.Text]
}

func (n *Node) at(least int) string {
	if n.level() < least {
		return "(" + n.String() + ")"
	}
	return n.String()
}

func join(nodes []*Node, separator string, least int) string {
	spelled := make([]string, len(nodes))
	for i, n := range nodes {
		spelled[i] = n.at(least)
	}
	return strings.Join(spelled, separator)
}

var bareName = lazyregexp.New(`^@?[\pL_][\pL\pN_]*$`)

// QuoteName returns a name as SQL, in double quotes if it needs them.
func QuoteName(name string) string {
	if bareName().MatchString(name) && !reserved[strings.ToLower(name)] {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// String spells n compactly, in a way that parses to the same tree.
func (n *Node) String() string {
	switch n.Kind {
	case Name:
		parts := make([]string, len(n.Parts))
		for i, part := range n.Parts {
			parts[i] = QuoteName(part)
		}
		return strings.Join(parts, ".")
	case String:
		return "'" + strings.ReplaceAll(n.Text, "'", "''") + "'"
	case Operator:
		return n.operatorString()
	case Call:
		return n.callString()
	case Subscript:
		return n.Args[0].at(atomLevel) + "[" + n.Args[1].String() + "]"
	case Star:
		if len(n.Parts) > 0 {
			return Column(n.Parts...).String() + ".*"
		}
	case Cast:
		return "cast(" + n.Args[0].String() + " as " + n.Text + ")"
	case TryCast:
		return "try_cast(" + n.Args[0].String() + " as " + n.Text + ")"
	case Case:
		s, args := "case", n.Args
		for ; len(args) > 1; args = args[2:] {
			s += " when " + args[0].String() + " then " + args[1].String()
		}
		return s + " else " + args[0].String() + " end"
	}
	return n.Text
}

func (n *Node) callString() string {
	args, prefix, suffix := n.Args, "", ""
	if n.Distinct {
		prefix = "distinct "
	}
	if n.Filtered {
		args, suffix = args[:len(args)-1], " filter (where "+args[len(args)-1].String()+")"
	}
	return n.Text + "(" + prefix + join(args, ",", 0) + ")" + suffix
}

func (n *Node) operatorString() string {
	first, level := n.Args[0], n.level()
	switch n.Text {
	case "and", "or":
		return join(n.Args, " "+n.Text+" ", level+1)
	case "not":
		return "not " + first.at(level)
	case "is null":
		return first.at(level) + " is null"
	case "in":
		return first.at(level+1) + " in (" + join(n.Args[1:], ",", 0) + ")"
	case "between":
		return first.at(level+1) + " between " + join(n.Args[1:], " and ", level+1)
	case "like", "ilike":
		return first.at(level+1) + " " + n.Text + " " + join(n.Args[1:], " escape ", level+1)
	}
	if len(n.Args) == 1 {
		return n.Text + "(" + first.String() + ")"
	}
	symbol, second := n.Text, n.Args[1].at(level+1)
	switch {
	case symbol == "=":
		symbol = "==" // a=b would be read as a comparison with the text b
	case symbol == "-" && second[0] == '-':
		symbol = "- " // two minus signs start a comment
	}
	if level == compareLevel {
		level++
	}
	return first.at(level) + symbol + second
}
