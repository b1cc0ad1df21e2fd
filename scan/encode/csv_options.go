package encode

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// CSVOptions change how CSV is written. They come from ParseCSVOptions, and are
// comparable. The zero value is RFC 4180 with a header and \n.
type CSVOptions struct {
	reader       csvReader
	separator    string // empty for a comma
	null         string
	hasNull      bool // null was chosen, and so holds even where it makes a blank line
	decimalComma bool
	noHeader     bool
	timeSpace    bool
	crlf         bool
	bom          bool
}

// MayBeEmpty reports whether a view with no rows gives a file with no bytes.
func (o CSVOptions) MayBeEmpty() bool { return o.noHeader && !o.bom }

// csvReader is the program that a set of options is made for. See csvFormat.spelling.
type csvReader string

const (
	forR        csvReader = "r"
	forPostgres csvReader = "postgres"
	forSQLite   csvReader = "sqlite"
	forExcel    csvReader = "excel"
)

var csvReaders = map[string]csvReader{
	"r": forR, "postgres": forPostgres, "postgresql": forPostgres, "sqlite": forSQLite, "sqlite3": forSQLite, "excel": forExcel,
}

func csvSet(reader csvReader) CSVOptions {
	switch reader {
	case forR, forSQLite:
		return CSVOptions{reader: reader, null: `\N`, hasNull: true, timeSpace: true}
	case forPostgres:
		return CSVOptions{reader: reader, hasNull: true}
	case forExcel:
		return CSVOptions{reader: reader, crlf: true, bom: true}
	default:
		return CSVOptions{}
	}
}

const csvChoices = "the options are sep.semicolon, decimal.comma, null.NA, header.false, time.space, eol.crlf and bom.true, " +
	"and the sets are r, postgres, sqlite and excel"

// ParseCSVOptions reads the items of a csv/ step, with their escapes already decoded. Each
// is NAME.VALUE or the name of a set, which the others then change.
func ParseCSVOptions(items []string) (CSVOptions, error) {
	var (
		options  CSVOptions
		settings []string
	)
	for _, item := range items {
		reader, isSet := csvReaders[strings.ToLower(item)]
		switch {
		case !isSet:
			settings = append(settings, item)
		case options.reader != "":
			return CSVOptions{}, fmt.Errorf("csv/ takes one set, not both %s and %s", options.reader, item)
		default:
			options = csvSet(reader)
		}
	}
	var seen []string
	for _, item := range settings {
		name, value, hasValue := strings.Cut(item, ".")
		if !hasValue {
			return CSVOptions{}, fmt.Errorf("%q is not a CSV option; %s", item, csvChoices)
		}
		if slices.Contains(seen, name) {
			return CSVOptions{}, fmt.Errorf("the CSV option %s is given twice", name)
		}
		seen = append(seen, name)
		if err := options.set(name, value); err != nil {
			return CSVOptions{}, err
		}
	}
	if strings.ContainsAny(options.null, "\"\r\n"+options.separatorOrComma()) {
		return CSVOptions{}, fmt.Errorf("null is written without quotes, so %q may not hold the separator, a quote or a line break", options.null)
	}
	return options, nil
}

func (o *CSVOptions) set(name, value string) error {
	either := func(option *bool, off, on string) error {
		*option = strings.EqualFold(value, on)
		if !*option && !strings.EqualFold(value, off) {
			return fmt.Errorf("the CSV option %s is %[1]s.%s or %[1]s.%[3]s, not %[1]s.%[4]s", name, off, on, value)
		}
		return nil
	}
	switch name {
	case "sep":
		return o.setSeparator(value)
	case "null":
		o.null, o.hasNull = value, true
		return nil
	case "decimal":
		return either(&o.decimalComma, "point", "comma")
	case "header":
		return either(&o.noHeader, "true", "false")
	case "time":
		return either(&o.timeSpace, "iso", "space")
	case "eol":
		return either(&o.crlf, "lf", "crlf")
	case "bom":
		return either(&o.bom, "false", "true")
	default:
		return fmt.Errorf("%q is not a CSV option; %s", name, csvChoices)
	}
}

var separatorNames = map[string]string{"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}

func (o *CSVOptions) setSeparator(value string) error {
	if named, ok := separatorNames[strings.ToLower(value)]; ok {
		value = named
	}
	if utf8.RuneCountInString(value) != 1 || !utf8.ValidString(value) || strings.ContainsAny(value, "\"\r\n") {
		return fmt.Errorf("the CSV option sep is semicolon, tab, pipe, comma, space, or one character that is not a quote or a line break, not %q", value)
	}
	o.separator = value
	return nil
}

func (o CSVOptions) separatorOrComma() string {
	if o.separator == "" {
		return ","
	}
	return o.separator
}
