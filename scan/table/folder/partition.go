package folder

import (
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/table"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// hiveNull is how Hive and Spark name the folder of a null.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

var (
	percentEscape = lazyregexp.New(`%[0-9a-fA-F]{2}`)
	plainNumber   = lazyregexp.New(`^-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?$`)
)

// partition is what the key=value folders above a file say, for each key of its set.
type partition struct {
	values    []vector.Value // null where absent
	spellings []string       // of the keys; empty where absent
}

// findPartitions fills in the keys, and each file's partition.
func (set *fileSet) findPartitions(s *fileSource) error {
	byFolder := map[string]*partition{}
	var folders []string
	for i, f := range set.files {
		folder := f.name[:strings.LastIndexByte(f.name, '/')+1]
		if s.single {
			folder = ""
		}
		if byFolder[folder] == nil {
			byFolder[folder] = &partition{}
			folders = append(folders, folder)
		}
		set.files[i].partition = byFolder[folder]
	}
	// The folders that were never listed still have a say in the types.
	keys, partitions, err := parsePartitions(append(folders, s.unlisted...))
	if err != nil {
		return fmt.Errorf("%s%w", s.base, err)
	}
	for i, folder := range folders {
		*byFolder[folder] = partitions[i]
		set.size += int64(64 + 64*len(keys))
	}
	set.keys, set.textValues = keys, make([][]string, len(keys))
	for k, key := range keys {
		for _, p := range partitions {
			if key.Type.IsText() && !p.values[k].Null {
				set.textValues[k] = append(set.textValues[k], p.values[k].Text)
			}
		}
		slices.Sort(set.textValues[k])
		set.textValues[k] = slices.Compact(set.textValues[k])
	}
	return nil
}

// parsePartitions returns the keys in the paths of some folders, in first-seen order,
// and each folder's values. Keys that differ only in case are one.
func parsePartitions(folders []string) ([]vector.Field, []partition, error) {
	var keys []vector.Field
	split := keysSpelledTwice(folders)
	partitions := make([]partition, len(folders))
	respelled := false
	for i, folder := range folders {
		p := &partitions[i]
		for key, value := range partitionsIn(folder) {
			k := slices.IndexFunc(keys, func(f vector.Field) bool {
				return f.Name == key || strings.EqualFold(f.Name, key) && !split[foldCase(key)]
			})
			if k < 0 {
				k, keys = len(keys), append(keys, vector.Field{Name: key, Nullable: true})
			}
			p.extend(len(keys))
			if p.spellings[k] != "" && p.values[k] != value {
				return nil, nil, fmt.Errorf("%s gives the partition column %q two values", folder, key)
			}
			p.values[k], p.spellings[k], respelled = value, key, respelled || key != keys[k].Name
		}
	}
	for i := range partitions {
		partitions[i].extend(len(keys))
	}
	for k := range keys {
		keys[k].Type = convertColumn(partitions, k)
		if respelled {
			keys[k].Name = firstSpelling(folders, partitions, k)
		}
	}
	return keys, partitions, nil
}

// keysSpelledTwice returns the folded keys that one path has in two spellings, which makes them two.
func keysSpelledTwice(folders []string) map[string]bool {
	split := map[string]bool{}
	var earlier []string
	for _, folder := range folders {
		earlier = earlier[:0]
		for key := range partitionsIn(folder) {
			if slices.ContainsFunc(earlier, func(other string) bool { return other != key && strings.EqualFold(other, key) }) {
				split[foldCase(key)] = true
			}
			earlier = append(earlier, key)
		}
	}
	return split
}

// firstSpelling returns key k as the first folder in row order has it, whichever were listed.
func firstSpelling(folders []string, partitions []partition, k int) string {
	first := -1
	for i, p := range partitions {
		if p.spellings[k] != "" && (first < 0 || table.CompareNames(folders[i], folders[first]) < 0) {
			first = i
		}
	}
	return partitions[first].spellings[k]
}

// partitionsIn yields the key and value of each key=value folder in a path.
func partitionsIn(path string) iter.Seq2[string, vector.Value] {
	return func(yield func(string, vector.Value) bool) {
		for element := range strings.SplitSeq(path, "/") {
			if key, value, ok := cutPartition(element); ok && !yield(key, value) {
				return
			}
		}
	}
}

func (p *partition) extend(keys int) {
	for len(p.values) < keys {
		p.values, p.spellings = append(p.values, vector.Value{Null: true}), append(p.spellings, "")
	}
}

// cutPartition reads a folder's name as a key and a value of text.
func cutPartition(name string) (key string, value vector.Value, ok bool) {
	key, written, ok := strings.Cut(name, "=")
	if !ok || key == "" {
		return "", value, false
	}
	if written == hiveNull {
		return unescape(key), vector.Value{Null: true}, true
	}
	return unescape(key), vector.Value{Text: unescape(written)}, true
}

// unescape percent-decodes once. What would not give UTF-8 was never an escape.
func unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	decoded := percentEscape().ReplaceAllStringFunc(s, func(escape string) string {
		b, _ := url.PathUnescape(escape)
		return b
	})
	if !utf8.ValidString(decoded) {
		return s
	}
	return decoded
}

// convertColumn gives key k the first type in which every value reads back as written.
func convertColumn(partitions []partition, k int) *vector.Type {
	written := map[string]bool{}
	var sample string
	for _, p := range partitions {
		if v := p.values[k]; !v.Null {
			written[v.Text], sample = true, v.Text
		}
	}
	for _, t := range candidateTypes(sample) {
		if values, ok := parseAll(t, written); ok {
			for _, p := range partitions {
				if v := p.values[k]; !v.Null {
					p.values[k] = values[v.Text]
				}
			}
			return t
		}
	}
	return vector.StringType
}

func candidateTypes(sample string) []*vector.Type {
	if !plainNumber().MatchString(sample) {
		if sample == "" {
			return nil
		}
		return []*vector.Type{vector.DateType}
	}
	types := []*vector.Type{vector.Int64Type, vector.Float64Type}
	if _, fraction, _ := strings.Cut(sample, "."); len(fraction) <= vector.MaxIntDigits {
		types = append(types, vector.DecimalType(vector.MaxWideDigits, len(fraction)))
	}
	return types
}

func parseAll(t *vector.Type, written map[string]bool) (map[string]vector.Value, bool) {
	values := make(map[string]vector.Value, len(written))
	for s := range written {
		v, err := text.Parse(t, s)
		if err != nil || t.IsNumber() && !plainNumber().MatchString(s) || string(text.Append(nil, t, v)) != s {
			return nil, false
		}
		values[s] = v
	}
	return values, true
}
