package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// aggregates names the aggregate functions. A statement that calls one is grouped.
var aggregates = setOf(`count sum avg mean min max median quantile quantile_cont quantile_disc
	stddev stddev_samp stddev_pop var variance var_samp var_pop corr any_value first last
	arg_min argmin min_by arg_max argmax max_by string_agg group_concat listagg bool_and bool_or`)

// IsAggregate reports whether n is a call of an aggregate function.
func (n *Node) IsAggregate() bool { return n.Kind == Call && aggregates[n.Text] }

// call reads what follows the opening bracket of a function.
func (p *parser) call(name string) *Node {
	if name == "exists" {
		p.fail(errors.New("EXISTS has no path; write COLUMN IN (SELECT …)"))
	}
	n := p.arguments(name)
	if n.IsAggregate() && p.peek().key == "order" {
		p.fail(fmt.Errorf("%s takes no ORDER BY, but sees rows in their order; sort them first, with order/ or in a subquery", name))
	}
	p.expect(")")
	if p.take("within", "group", "(") {
		n = p.withinGroup(n)
		p.expect(")")
	}
	if p.take("filter", "(") {
		p.take("where")
		n = p.filtered(n, p.expression())
		p.expect(")")
	}
	if p.peek().key == "over" {
		p.fail(errWindow)
	}
	return n
}

var errWindow = errors.New("window functions are not supported, but for QUALIFY row_number() OVER (…) <= N, " +
	"which is order/…/per/KEYS/limit/N; for others, run DuckDB on the view's data.parquet")

func (p *parser) arguments(name string) *Node {
	switch {
	case name == "cast" || name == "try_cast":
		value := p.expression()
		p.expect("as")
		if name == "cast" {
			return p.node(Cast, p.typeName(), value)
		}
		return p.node(TryCast, p.typeName(), value)
	case name == "extract":
		part := p.node(String, p.advance().text)
		p.expect("from")
		return p.node(Call, "date_part", part, p.expression())
	case p.peek().key == ")":
		return p.node(Call, name)
	case p.take("*"):
		return p.node(Call, name, p.node(Star, "*"))
	}
	distinct := p.take("distinct")
	args := list(p, p.expression)
	for name == "substring" && (p.take("from") || p.take("for")) {
		args = append(args, p.expression())
	}
	n := p.node(Call, name, args...)
	n.Distinct = distinct
	return n
}

// withinGroup turns percentile_cont(f) WITHIN GROUP (ORDER BY x) into quantile_cont(x, f).
func (p *parser) withinGroup(call *Node) *Node {
	p.expect("order")
	p.expect("by")
	key := p.key()
	if call.Text != "percentile_cont" && call.Text != "percentile_disc" || len(call.Args) != 1 || key.Descending {
		p.fail(errors.New("WITHIN GROUP follows only percentile_cont or percentile_disc of one fraction, and sorts upwards"))
		return call
	}
	return p.node(Call, strings.Replace(call.Text, "percentile", "quantile", 1), key.Node, call.Args[0])
}

// filtered applies FILTER to an aggregate by making its first argument null elsewhere.
// That will not do for first and last, which take nulls as they come.
func (p *parser) filtered(call, condition *Node) *Node {
	if !call.IsAggregate() {
		p.fail(errors.New("FILTER follows only an aggregate"))
	}
	args, keepsNulls := slices.Clone(call.Args), call.Text == "first" || call.Text == "last"
	if len(args) == 0 || args[0].Kind == Star {
		args = []*Node{p.node(Number, "1")}
	}
	if keepsNulls {
		args = append(args, condition)
	} else {
		args[0] = p.node(Case, "", condition, args[0], p.node(Keyword, "null"))
	}
	n := p.node(Call, call.Text, args...)
	n.Distinct, n.Filtered = call.Distinct, keepsNulls
	return n
}
