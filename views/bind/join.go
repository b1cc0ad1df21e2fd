package bind

import (
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/logical"
	"prunefs/scan/vector"
	"prunefs/views/grammar"
	"prunefs/views/route"
)

func (b *binding) innerJoin(s route.Step) error { return b.join(s, false) }
func (b *binding) leftJoin(s route.Step) error  { return b.join(s, true) }

func (b *binding) join(s route.Step, outer bool) error {
	if s.Inner == nil {
		return incompleteError{fmt.Errorf("%s/ needs the other view after its keys, as in %[1]s/%s/from/VIEW/end", s.Word, s.Argument)}
	}
	// The right side is part of the same plan, so it continues the ids.
	right := &binding{Relation: &Relation{nextID: b.nextID}, query: b.query.inner[s.Inner], identity: b.identity, run: b.run}
	if err := right.applyAll(); err != nil {
		return err
	}
	b.nextID, b.Notes = right.nextID, append(b.Notes, right.Notes...)
	keys, err := b.scope().JoinKeys(right.scope(), s.Argument)
	if err != nil {
		return err
	}
	node := &logical.Join{
		Left: b.node, Right: right.node, Outer: outer, Prune: b.options().PushdownFilters.Prunes(true),
		Identity: fmt.Sprint(b.identity, " ", b.nextID),
	}
	for _, key := range keys {
		ours, theirs := b.readAs(key.Left, key.Right.Type()), right.readAs(key.Right, key.Left.Type())
		l, r, err := b.scope().Comparable(ours, theirs)
		if err != nil {
			return err
		}
		if !ours.Type().IsInteger() {
			ours = l
		}
		node.Keys = append(node.Keys, logical.JoinKey{Left: b.withIDs(l), Right: right.withIDs(r), Subject: b.withIDs(ours)})
	}
	added := b.addedColumns(right.Relation, keys, outer)
	node.Added = references(added)
	b.node, b.columns, b.visible = node, slices.Insert(b.columns, b.visible, added...), b.visible+len(added)
	b.changedColumns()
	return nil
}

// addedColumns returns the right side's columns, less its keys, under names that the left lacks.
func (b *binding) addedColumns(right *Relation, keys []grammar.JoinKey, outer bool) (added []column) {
	// Most readers would take names that differ only in case for one.
	ours, all := map[string]bool{}, map[string]bool{}
	for _, c := range b.columns[:b.visible] {
		ours[strings.ToLower(c.Field.Name)] = true
	}
	for _, c := range slices.Concat(b.columns[:b.visible], right.columns[:right.visible]) {
		all[strings.ToLower(c.Field.Name)] = true
	}
	for i, c := range right.columns[:right.visible] {
		if slices.ContainsFunc(keys, func(key grammar.JoinKey) bool { return key.Right.Same(&expr.Column{Index: i}) }) {
			continue
		}
		field := vector.Field{Name: c.Field.Name, Type: c.Type(), Nullable: c.Field.Nullable || outer}
		for clash := ours[strings.ToLower(field.Name)]; clash; clash = all[strings.ToLower(field.Name)] {
			field.Name += "_right"
		}
		all[strings.ToLower(field.Name)] = true
		added = append(added, column{Column: &expr.Column{Index: c.Index, Field: field}, source: computed, locate: c.locate})
	}
	return added
}
