package meta

import (
	"context"
	"slices"
	"strings"

	"prunefs/scan/parquet"
	"prunefs/scan/vector"
)

var fileFields = []vector.Field{
	column("file_name", textType),
	column("created_by", textType),
	column("num_rows", integerType),
	column("num_row_groups", integerType),
	column("format_version", integerType),
	column("encryption_algorithm", textType),
	column("footer_signing_key_metadata", textType),
	column("file_size_bytes", sizeType),
	column("footer_size", sizeType),
	column("column_orders", textsType),
	column("compression", textType),
}

func fileRows(ctx context.Context, file source, out *rowWriter) error {
	f := file.footer
	var codecs, orders []string
	encrypted := false
	for _, group := range f.RowGroups {
		for i := range group.Chunks {
			encrypted = encrypted || group.Chunks[i].Encrypted
			if codec := group.Chunks[i].Codec.String(); !slices.Contains(codecs, codec) {
				codecs = append(codecs, codec)
			}
		}
	}
	slices.Sort(codecs)
	for _, leaf := range f.Leaves {
		if leaf.Order != parquet.OrderAbsent {
			orders = append(orders, orderNames[leaf.Order])
		}
	}
	var algorithm, signingKey any
	if encrypted {
		rest, err := file.details(ctx)
		if err != nil {
			return err
		}
		algorithm, signingKey = rest.algorithm(), nullUnless(rest.SigningKey != nil, spellBytes(rest.SigningKey))
	}
	out.add(file.Name, nullUnless(f.CreatedBy != "", f.CreatedBy), f.Rows, len(f.RowGroups), f.Version,
		algorithm, signingKey, uint64(file.Object.Size), uint64(f.Length),
		nullUnless(orders != nil, orders), nullUnless(codecs != nil, strings.Join(codecs, ", ")))
	return nil
}

var orderNames = map[parquet.ColumnOrder]string{
	parquet.OrderOfType:  "ColumnOrder(TYPE_ORDER=TypeDefinedOrder())",
	parquet.OrderIEEE754: "ColumnOrder(IEEE_754_TOTAL_ORDER=IEEE754TotalOrder())",
	parquet.OrderUnknown: "ColumnOrder()",
}

var keyValueFields = []vector.Field{
	column("file_name", textType),
	column("key", vector.BinaryType),
	column("value", vector.BinaryType),
}

func keyValueRows(_ context.Context, file source, out *rowWriter) error {
	for _, entry := range file.footer.KeyValues {
		out.add(file.Name, entry.Key, nullUnless(entry.HasValue, entry.Value))
	}
	return nil
}
