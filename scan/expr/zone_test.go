package expr

import (
	"math/rand/v2"
	"testing"
	"time"
	_ "time/tzdata"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

func zoneNamed(name string) Zone {
	location, err := time.LoadLocation(name)
	if err != nil {
		panic(err)
	}
	return InZone(location)
}

// Around a change of clocks, a later instant can have an earlier reading, and the reverse.
func TestBoundsHoldAcrossChangesOfClocks(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 7))}
	for name, changes := range map[string][]string{
		"America/New_York":    {"2026-03-08T07:00:00Z", "2026-11-01T06:00:00Z"},
		"America/St_Johns":    {"2006-10-29T02:31:00Z"}, // from 00:01 back to the day before
		"Australia/Lord_Howe": {"2026-04-04T15:00:00Z", "2026-10-03T15:30:00Z"},
		"Africa/Monrovia":     {"1972-01-07T00:44:30Z"},
		"Pacific/Apia":        {"2011-12-30T10:00:00Z"},
	} {
		z, zoned := zoneNamed(name), vector.TimestampType(vector.Seconds, true)
		c := columnOf(zoned)
		for _, e := range []Expr{
			must(z.Cast(c, timestampType)), must(z.Cast(c, vector.DateType)), must(z.Cast(columnOf(vector.TimestampType(vector.Seconds, false)), zoned)),
			must(z.Call("date_trunc", Quoted("day"), c)), must(z.Call("date_trunc", Quoted("hour"), c)), must(z.Call("date_trunc", Quoted("minute"), c)),
			must(z.Call("+", c, Quoted("1 day"))), must(z.Call("-", c, Quoted("1 day"))), must(z.Call("time_bucket", Quoted("1 day"), c)),
		} {
			for range 400 {
				change, _ := text.Parse(zoned, oneOf(g, changes...))
				step := oneOf[int64](g, 7, 600, 5400)
				first := change.Int + step*(g.Int64N(60)-40) + oneOf(g, 0, 0, secondsPerDay, -secondsPerDay, z.offset(change.Int))
				rows := vector.NewBuilder(Columns(e)[0].Type())
				for i := range 1 + g.Int64N(20) {
					rows.AppendValue(vector.Value{Int: first + i*step})
				}
				v := rows.Vector()
				derived := derive(e, Bounds{Min: v.Value(0), Max: v.Value(v.Len - 1), HasMin: true, HasMax: true})
				for _, result := range evaluate(t, e, v).Ints {
					if !derived.HasMin || result < derived.Min.Int || result > derived.Max.Int {
						t.Fatalf("%s gives %d for one of %v, outside %+v", e, result, v.Ints, derived)
					}
				}
			}
		}
	}
}

func TestALocalDaySkipsTheHoursAroundIt(t *testing.T) {
	z, c := zoneNamed("America/New_York"), columnOf(vector.TimestampType(vector.Micros, true))
	at := func(s string) vector.Value {
		value, _ := text.Parse(c.Type(), s)
		return value
	}
	for _, day := range []Expr{must(z.Call("date", c)), must(z.Call("date_trunc", Quoted("day"), c))} {
		sides := z.Align(day, Quoted("2026-11-01"))
		for between, want := range map[[2]string]PruneResult{
			{"2026-10-31T00:00:00Z", "2026-11-01T03:59:59Z"}: None,
			{"2026-11-01T04:00:00Z", "2026-11-02T04:59:59Z"}: All,
			{"2026-11-02T05:00:00Z", "2026-11-03T00:00:00Z"}: None,
			{"2026-11-02T04:59:59Z", "2026-11-03T00:00:00Z"}: Maybe,
		} {
			bounds := Bounds{Min: at(between[0]), Max: at(between[1]), HasMin: true, HasMax: true, NoNulls: true}
			if got := Prune(must(Compare(Eq, sides[0], sides[1])), func(*Column) Bounds { return bounds }); got != want {
				t.Errorf("%s between %s: result %d, want %d", day, between, got, want)
			}
		}
	}
}

func TestTheSameCallInTwoZonesIsNotEqual(t *testing.T) {
	c := columnOf(vector.TimestampType(vector.Micros, true))
	for name, args := range map[string][]Expr{
		"hour": {c}, "+": {c, Quoted("1 day")}, "-": {c, c}, "concat": {c}, "strftime": {c, Quoted("%H")}, "date_trunc": {Quoted("minute"), c},
	} {
		in := func(zone string) Expr { return must(zoneNamed(zone).Call(name, args...)) }
		if Equal(in("Asia/Tokyo"), in("Europe/Paris")) || Equal(in("Asia/Tokyo"), in("UTC")) || !Equal(in("Asia/Tokyo"), in("Asia/Tokyo")) {
			t.Errorf("%s is compared without its zone", in("Asia/Tokyo"))
		}
	}
}
