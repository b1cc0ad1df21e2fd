package parquet

import (
	"errors"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// loadedPage is a data page that is decompressed. Its levels are kept only for a nested leaf.
type loadedPage struct {
	page               []byte
	arrayStarts        []byte // see plainValues.starts
	pageDefs, pageReps []byte
	rowStarts          []byte // of int32
	pageRows           int    // how many start in it
	codes              hybrid
	coded              bool
	index              blockIndex    // if it has blocks, page may end after the levels
	points             *resumePoints // unless nil, each slice streams the page itself
}

func (p *loadedPage) recycle(memory *budget.Allocator) {
	for _, buffer := range [...][]byte{p.page, p.arrayStarts, p.pageDefs, p.pageReps, p.rowStarts} {
		memory.Recycle(buffer)
	}
}

// load decompresses the current page and prepares its levels and values. few says that
// hardly any of its rows are likely to be wanted.
func (r *leafReader) load(few bool) error {
	if r.loaded {
		return nil
	}
	h := r.header
	sparse := few && r.canBeSparse() && h.uncompressed < largePage
	var err error
	if r.sharesPage() {
		err = r.borrowPage()
	} else {
		err = r.readPage(sparse)
	}
	if err != nil {
		return err
	}
	r.loaded = true
	r.coded = r.coded && r.present.rank(h.values) > 0
	if r.coded {
		err = r.loadDictionary()
	}
	if r.next >= r.pager.chunk.Bytes.End() && !sparse && r.stream == nil {
		r.pager.release() // with thousands of columns, even small windows add up
	}
	return err
}

// readPage loads a page that is the leaf's own.
func (r *leafReader) readPage(sparse bool) (err error) {
	r.pagesRead++
	switch indexed, indexErr := r.indexPage(r.group.memory); {
	case indexed || indexErr != nil:
		err = indexErr
	case sparse:
		r.page, err = r.readBody(r.header, r.group.memory, &r.sparse)
	case r.canStream():
		err = r.beginStream(streamCodecs[r.pager.chunk.Codec])
	default:
		r.page, err = r.readBody(r.header, r.group.memory, nil)
	}
	if err != nil {
		return err
	}
	return damagedPage(r.header, r.decodePage(r.group.memory))
}

// decodeLevels finds the entries that have values and, for a nested leaf, keeps the levels.
func (r *leafReader) decodeLevels(reps, defs levelRuns, memory *budget.Allocator) error {
	count := r.header.values
	presenceKnown, err := r.present.decodeRuns(defs, count)
	if err != nil || presenceKnown && !r.nested {
		return err
	}
	r.pageDefs = memory.Buffer(count)
	if err := defs.decode(r.pageDefs); err != nil {
		return err
	}
	if !presenceKnown {
		r.present.fromLevels(r.pageDefs, defs.highest)
	}
	if r.leaf.Repeated == 0 {
		return nil
	}
	r.pageReps = memory.Buffer(count)
	if err := reps.decode(r.pageReps); err != nil {
		return err
	}
	r.findRowStarts(memory)
	return nil
}

// decodePage prepares the levels and values of r.page, which came from memory.
func (r *leafReader) decodePage(memory *budget.Allocator) error {
	h := r.header
	r.coded = h.refersToDictionary() || r.isBoolean()
	if err := r.fillLevels(); err != nil {
		return err
	}
	reps, defs, values, err := cutLevels(h, r.leaf, r.page)
	if err != nil {
		return err
	}
	if err := r.decodeLevels(reps, defs, memory); err != nil {
		return err
	}
	count := r.present.rank(h.values)
	switch {
	case count == 0:
		return nil
	case r.leaf.Field.Type.Kind == vector.Null:
		return errors.New("a column of the null type holds values")
	case r.isBoolean() && !h.refersToDictionary():
		r.codes, err = booleanCodes(h.encoding, values, count)
		return err
	case r.coded && len(values) == 0:
		return errShortPage
	case r.coded:
		r.codes, err = newHybrid(values[1:], uint(values[0]))
		return err
	case r.index.blocks != nil && r.index.values+count*r.leaf.Element.width() > h.uncompressed:
		return errShortPage
	case r.index.blocks != nil:
		return nil
	case r.stream != nil:
		return r.findFirstValues(values, count)
	case h.encoding == format.DeltaLengthByteArray && r.leaf.Element.Physical == format.ByteArray:
		return r.decodeLengths(values, count, 0, memory)
	}
	if h.encoding != format.Plain {
		values, err = r.rewriteAsPlain(values, count, memory)
		if err != nil {
			return err
		}
	}
	return r.startPlain(&r.plain, values, count)
}

// decodeLengths points r.plain at count byte arrays whose lengths come first. unseen is how
// many bytes of a streamed page follow values.
func (r *leafReader) decodeLengths(values []byte, count, unseen int, memory *budget.Allocator) error {
	r.arrayStarts = memory.Buffer(4 * (count + 1))
	return r.plain.resetToLengths(r.leaf, values, vector.Cast[int32](r.arrayStarts), unseen)
}

// rewriteAsPlain replaces the page by its values in the PLAIN encoding.
func (r *leafReader) rewriteAsPlain(values []byte, count int, memory *budget.Allocator) ([]byte, error) {
	encoded := r.page
	defer memory.Recycle(encoded)
	r.page = nil
	err := r.group.aloneIfLarge(max(len(encoded), count*vector.ValueBytes), func() (err error) {
		r.page, err = toPlain(memory, r.leaf.Element, r.header.encoding, values, count)
		memory.Evict(r.page, encoded)
		return err
	})
	return r.page, err
}

// startPlain points p at count values.
func (r *leafReader) startPlain(p *plainValues, values []byte, count int) error {
	least := r.leaf.Element.width()
	if least == 0 {
		least = lengthBytes
	}
	if len(values) < count*least {
		return errShortPage
	}
	p.reset(r.leaf, values)
	return nil
}
