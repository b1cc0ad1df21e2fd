package expr

import (
	"math/rand/v2"
	"testing"
	"time"

	"prunefs/scan/vector"
)

// A row takes the text of the one before it only if no specifier could tell them apart.
func TestStrftimeGivesARowTheTextThatItHasAlone(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(3, 7))}
	types := []*vector.Type{
		vector.DateType, vector.TimestampType(vector.Seconds, true), vector.TimestampType(vector.Millis, false), vector.TimestampType(vector.Nanos, true),
	}
	for _, typ := range types {
		// The times wander around 1970, by steps of every size. Liberia was then 44.5 minutes behind UTC.
		times, moment := new(vector.Vector).Reset(typ, 300), time.Unix(0, 0)
		for row := range times.Ints {
			unit := oneOf(g, time.Nanosecond, time.Microsecond, time.Millisecond, time.Second, time.Minute, time.Hour)
			moment = moment.Add(time.Duration(g.IntN(61)-30) * unit)
			times.Ints[row], _ = clockOf(typ).ticks(moment)
		}
		for _, zone := range []Zone{{}, zoneNamed("Africa/Monrovia")} {
			for letter := range specifiers {
				e := must(zone.Call("strftime", columnOf(typ), Quoted("%"+string(letter))))
				for row, got := range evaluate(t, e, times).Strings {
					if want := evaluate(t, e, times.Slice(row, row+1)).Strings[0]; got != want {
						t.Fatalf("%s of the %s %d is %q, want %q", e, typ, times.Ints[row], got, want)
					}
				}
			}
		}
	}
}
