package backtrack

import "unicode/utf8"

// leading is what is known of how a match begins, which spares trying most positions of a text.
type leading struct {
	places [256]uint8 // for each byte, a bit for each of the first places of a match at which it may stand
	length int        // how many of those places every match has
	// run is the class of a greedy * or + that every match begins with, or nil. If there is no
	// match from the first character of such a run, there is none from the others.
	run *class
}

func leadingOf(start *node) leading {
	l := leading{length: 4}
	if start == nil {
		return l
	}
	l.note(start, 0, map[placedNode]bool{})
	if n := start.pastSaves(); n.op == run || n.op == character && n.next.op == run && n.next.class == n.class {
		l.run = n.class
	}
	return l
}

type placedNode struct {
	*node
	place int
}

// note takes in the bytes of any match in which n starts at a place. It passes over what it has seen.
func (l *leading) note(n *node, place int, seen map[placedNode]bool) {
	for ; n != nil && place < l.length && !seen[placedNode{n, place}]; n = n.next {
		seen[placedNode{n, place}] = true
		switch n.op {
		case accept:
			l.length = place
		case literal:
			for _, b := range []byte(n.text) {
				l.places[b] |= 1 << place
				place++
			}
		case character, run:
			after := n.next
			if n.op == run {
				after = n
			}
			for size := 1; size <= n.class.longest(); size++ {
				l.noteClass(n.class, place+size-1)
				l.note(after, place+size, seen)
			}
			if n.op == character {
				return
			}
		case branch:
			l.note(n.first, place, seen)
		}
	}
}

// noteClass takes all the bytes beyond ASCII, if the class has any such character. So where a match
// could begin inside a character, find stops at that character's start, and the search steps over it whole.
func (l *leading) noteClass(c *class, place int) {
	for b, has := range c.has {
		if has || b >= utf8.RuneSelf && c.wide != nil {
			l.places[b] |= 1 << place
		}
	}
}

// find returns the first position in s at which a match might start, or -1.
func (l *leading) find(s string) int {
	if l.length == 0 {
		return 0
	}
	// Bit n of begun says that the last n+1 bytes may start a match.
	begun, enough := uint32(0), uint32(1)<<(l.length-1)
	for i := range len(s) {
		if begun = (2*begun + 1) & uint32(l.places[s[i]]); begun&enough != 0 {
			return i + 1 - l.length
		}
	}
	return -1
}
