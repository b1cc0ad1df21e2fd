package grammar

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // for hosts that have no zone database

	"prunefs/scan/expr"
	"prunefs/scan/lazyregexp"
)

// zoneFolders are the names in the zone database that have others below them.
var zoneFolders = strings.Fields(`Africa America America/Argentina America/Indiana America/Kentucky America/North_Dakota
	Antarctica Arctic Asia Atlantic Australia Brazil Canada Chile Etc Europe Indian Mexico Pacific US`)

// Each part of a zone's name starts with a capital. The other files that a host keeps
// beside its zones, such as localtime and right/UTC, do not.
var zoneName = lazyregexp.New(`^[A-Z][\w+-]*(/[A-Z][\w+-]*)*$`)

// ZoneNamed reads the segments after tz/, as they stand in the path. It returns the zone
// that they name, nil if they are only the start of a name, or else an error.
func ZoneNamed(segments ...string) (*time.Location, error) {
	name := Unescape(strings.Join(segments, "/"))
	if len(segments) == 0 || hasName(zoneFolders, name) {
		return nil, nil
	}
	if zone := loadZone(name); zone != nil {
		return zone, nil
	}
	if meant := nearestZone(name); meant != nil {
		return nil, fmt.Errorf("no time zone %q; did you mean %q?", name, meant)
	}
	return nil, fmt.Errorf("no time zone %q; name one as the IANA database does, such as UTC, Europe/Berlin or America/New_York", name)
}

// loadZone returns nil for a name that is no zone, or whose meaning depends on the host.
func loadZone(name string) *time.Location {
	if name == "Local" || !zoneName().MatchString(name) {
		return nil
	}
	zone, _ := time.LoadLocation(name)
	return zone
}

var lettersOnly = lazyregexp.New(`[a-z]+`)

// nearestZone finds a zone whose city is written in the wrong case, with spaces, or
// without its region.
func nearestZone(name string) *time.Location {
	city := strings.ReplaceAll(strings.ToLower(name[strings.LastIndexByte(name, '/')+1:]), " ", "_")
	if zone := loadZone(strings.ToUpper(city)); zone != nil {
		return zone
	}
	city = lettersOnly().ReplaceAllStringFunc(city, func(word string) string {
		if word == "au" || word == "es" || word == "of" { // as in Port-au-Prince and Isle_of_Man
			return word
		}
		return strings.ToUpper(word[:1]) + word[1:]
	})
	region := name[:max(strings.LastIndexByte(name, '/'), 0)]
	asWritten := slices.DeleteFunc(slices.Clone(zoneFolders), func(folder string) bool { return !strings.EqualFold(folder, region) })
	for _, folder := range append(asWritten, zoneFolders...) {
		if zone := loadZone(folder + "/" + city); zone != nil {
			return zone
		}
	}
	return nil
}

// atTimeZone makes timezone(zone, time), which is also written time AT TIME ZONE zone.
func atTimeZone(args []expr.Expr) (expr.Expr, error) {
	if len(args) == 2 && args[0].Type().IsText() {
		if name, constant := expr.Constant(args[0]); constant {
			zone, err := ZoneNamed(Escape(name.Text))
			if err != nil {
				return nil, err
			}
			if zone != nil {
				return expr.InZone(zone).AtTimeZone(args[1])
			}
		}
	}
	return nil, errors.New("a time zone is named in full and in single quotes, as in ts AT TIME ZONE 'Asia/Tokyo' or timezone('Asia/Tokyo', ts)")
}
