package iceberg

import (
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/store"
)

const (
	// maxAvroBytes limits a manifest or a manifest list as it is stored.
	maxAvroBytes = 256 << 20
	// maxBlockBytes limits one decompressed block of it.
	maxBlockBytes = 64 << 20
)

// An Avro container file is a header and then blocks of records, and both are Avro themselves.
// Package ocf reads the same, but only by the writer's field names, and it parses the schema
// anew for each file, which costs more than the records of a small manifest.
var (
	headerSchema = avro.MustParse(`{"type": "record", "name": "header", "fields": [
		{"name": "Magic", "type": {"type": "fixed", "name": "magic", "size": 4}},
		{"name": "Meta", "type": {"type": "map", "values": "string"}},
		{"name": "Sync", "type": {"type": "fixed", "name": "sync", "size": 16}}]}`)
	blockSchema = avro.MustParse(`{"type": "record", "name": "block", "fields": [
		{"name": "Count", "type": "long"},
		{"name": "Data", "type": "bytes"},
		{"name": "Sync", "type": {"type": "fixed", "name": "sync", "size": 16}}]}`)
)

// container is an Avro file whose header has been read.
type container struct {
	Magic [4]byte
	Meta  map[string]string
	Sync  [16]byte

	schema *avro.Schema
	blocks []byte
	budget *budget.Budget
}

func openContainer(ctx context.Context, env *scan.Env, data []byte) (_ *container, err error) {
	switch {
	case bytes.HasPrefix(data, []byte("AGS1")):
		return nil, errEncrypted
	case !bytes.HasPrefix(data, []byte("Obj\x01")):
		return nil, errors.New("it is not an Avro file")
	}
	c := &container{budget: env.Budget}
	c.blocks, err = headerSchema.Decode(data, c)
	if err != nil {
		return nil, fmt.Errorf("its header is damaged: %w", err)
	}
	text := c.Meta["avro.schema"]
	c.schema, err = metacache.Get(ctx, env.Cache, "iceberg avro "+text, func(context.Context) (*avro.Schema, int64, error) {
		const heapPerByte = 20
		schema, err := standardSchema(text)
		return schema, heapPerByte * int64(len(text)), err
	})
	if err != nil {
		return nil, fmt.Errorf("its schema is damaged: %w", err)
	}
	return c, nil
}

// each decodes every record into one value, and calls visit after each. Strings and bytes in
// the value are only lent.
func (c *container) each(ctx context.Context, value any, visit func() error) error {
	codec, err := c.codec()
	if err != nil {
		return err
	}
	defer codec.Close()
	options := []avro.Opt{avro.SkipUnknown(), avro.AliasInput()}
	var block struct {
		Count int64
		Data  []byte
		Sync  [16]byte
	}
	for rest := c.blocks; len(rest) > 0; {
		if err := c.budget.Yield(ctx); err != nil {
			return err
		}
		rest, err = blockSchema.Decode(rest, &block, options...)
		if err != nil || block.Sync != c.Sync {
			return errors.New("it is cut short or damaged: a block does not end in its marker")
		}
		records, err := codec.(ocf.BoundedDecompressor).DecompressBounded(block.Data, maxBlockBytes)
		if err != nil {
			return fmt.Errorf("a block cannot be decompressed: %w", err)
		}
		for ; block.Count > 0 && len(records) > 0; block.Count-- {
			records, err = c.schema.Decode(records, value, options...)
			if err != nil {
				return fmt.Errorf("a record is damaged: %w", err)
			}
			if err := visit(); err != nil {
				return err
			}
		}
		if block.Count != 0 || len(records) > 0 {
			return errors.New("a block does not have as many records as it says")
		}
	}
	return nil
}

func (c *container) codec() (ocf.Codec, error) {
	switch name := c.Meta["avro.codec"]; name {
	case "", "null":
		return uncompressed{}, nil
	case "deflate":
		return ocf.DeflateCodec(flate.DefaultCompression), nil
	case "snappy":
		return ocf.SnappyCodec(), nil
	case "zstandard":
		return ocf.ZstdCodec(nil, nil)
	default:
		return nil, fmt.Errorf("its codec %.40q is not supported", name)
	}
}

type uncompressed struct{ ocf.Codec }

func (uncompressed) DecompressBounded(block []byte, _ int64) ([]byte, error) { return block, nil }
func (uncompressed) Close() error                                            { return nil }

// readAvro fetches a file, and decodes it on one of the mount's threads. Its errors name the file.
func readAvro(ctx context.Context, env *scan.Env, file store.Object, decode func(*container) error) error {
	ctx, source := budget.WithTask(ctx), budget.Local
	if file.Store.Remote() {
		source = file.Store.URL("")
	}
	memory, err := env.Budget.Scans.ReserveFor(ctx, source, min(file.Size, maxAvroBytes))
	if err != nil {
		return err
	}
	defer memory.Release()
	data, err := withTrueSize(ctx, file, func(file store.Object) ([]byte, error) {
		if file.Size > maxAvroBytes {
			return nil, tooLarge(file.URL(), maxAvroBytes)
		}
		return store.ReadAll(ctx, file)
	})
	if err != nil {
		return err
	}
	c, err := openContainer(ctx, env, data)
	if err == nil {
		err = env.Budget.Work(ctx, func() error { return decode(c) })
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.URL(), err)
	}
	return nil
}
