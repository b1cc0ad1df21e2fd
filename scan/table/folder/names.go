package folder

import (
	"path"
	"strings"
	"unicode"
)

// hidden reports whether a name is never data. Hadoop marks an empty folder on S3
// with an empty object called NAME_$folder$.
func hidden(name string) bool {
	return name == "" || name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=") ||
		strings.HasSuffix(name, "_$folder$")
}

// hiddenFile is hidden for files, to which the exception for _key=value does not apply.
func hiddenFile(name string) bool { return hidden(name) || name[0] == '_' }

// stem returns a file's name without its Parquet extension, and whether it had one. The
// name of a codec may follow the extension, as in sales.parquet.gzip.
func stem(name string) (short string, isParquet bool) {
	short = name
	if hasCodecSuffix(name) {
		short = strings.TrimSuffix(name, path.Ext(name))
	}
	switch extension := path.Ext(short); strings.ToLower(extension) {
	case ".parquet", ".parq", ".pq":
		return strings.TrimSuffix(short, extension), true
	}
	return name, false
}

func hasCodecSuffix(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".gzip", ".gz", ".snappy", ".zstd", ".zst", ".lz4", ".brotli", ".br":
		return true
	}
	return false
}

// isData reports whether a folder's table includes a file. Hive writes no extension.
func isData(name string) bool {
	_, isParquet := stem(name)
	return isParquet || !strings.Contains(name, ".")
}

// mayBeManifest reports whether a file is data only if it starts like Parquet. A file that
// is named as Hive and Spark name theirs is data regardless: it may be rows in another format.
func mayBeManifest(name string) bool {
	startsWithDigit := strings.IndexAny(name, "0123456789") == 0
	return !strings.Contains(name, ".") && !startsWithDigit && !strings.HasPrefix(strings.ToLower(name), "part")
}

// foldCase returns the same string for all names that strings.EqualFold finds equal.
func foldCase(name string) string {
	return strings.Map(func(c rune) rune {
		least := c
		for other := unicode.SimpleFold(c); other != c; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		return least
	}, name)
}
