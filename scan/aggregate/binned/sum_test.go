package binned

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"prunefs/scan/vector"
)

func exact(x float64) *big.Float { return new(big.Float).SetPrec(5000).SetFloat64(x) }

func TestSumsIgnoreOrderAndAreExact(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 6))
		lowest, spread := r.IntN(2000)-1080, []int{1, 7, 60, 2000}[seed%4]
		terms := make([]float64, 1+r.IntN(20))
		var inTurn, squares Sum
		want, wantSquares := exact(0), exact(0)
		for i := range terms {
			x := math.Ldexp(math.Copysign(1+r.Float64(), r.NormFloat64()), min(lowest+r.IntN(spread), 1000))
			if i > 0 && r.IntN(3) == 0 {
				x = -terms[i-1]
			}
			terms[i] = x
			inTurn.add(x)
			squares.addProduct(x, -x)
			squares.addProduct(0, math.MaxFloat64)
			want.Add(want, exact(x))
			wantSquares.Add(wantSquares, new(big.Float).Mul(exact(x), exact(-x)))
		}
		var shares [3]Sum
		for _, i := range r.Perm(len(terms)) {
			shares[r.IntN(3)].add(terms[i])
		}
		shares[0].Merge(&shares[1])
		total, last := shares[0].Total(), shares[2].Total()
		total.Merge(&last)
		if total != inTurn.Total() {
			t.Fatalf("%v: %v in turn and %v in shares", terms, inTurn.Total(), total)
		}
		rounded, _ := want.Float64()
		if value := total.Value(1); spread <= 60 && value.Float() != rounded {
			t.Fatalf("%v add up to %v, want %v", terms, value.Float(), rounded)
		}
		if value := total.Value(1); math.Float64bits(value.Float()) != math.Float64bits(inTurn.Float()) {
			t.Fatalf("%v add up to %v as a total and %v as a sum", terms, value.Float(), inTurn.Float())
		}
		total = squares.Total()
		if value := total.Value(2); spread <= 7 && value.Big(new(big.Float), new(big.Int)).Cmp(wantSquares) != 0 {
			t.Fatalf("the negated squares of %v add up to %v, want %v", terms, value, wantSquares)
		}
	}
}

func TestIntegersKeepTheirValue(t *testing.T) {
	for _, n := range []vector.Int128{{}, vector.Widen(-1), {Hi: math.MinInt64}, {Hi: 5, Lo: 1 << 63}} {
		value := Integer(n)
		if got, _ := value.Big(new(big.Float), new(big.Int)).Int(nil); got.Cmp(n.Big()) != 0 {
			t.Errorf("%v became %v", n.Big(), got)
		}
	}
}

func TestBatchesAddAsSingleTermsDo(t *testing.T) {
	const stride, groupCount = 5, 3
	r := rand.New(rand.NewPCG(1, 12))
	for round := range 4000 {
		lowest, spread := r.IntN(2100)-1080, 1+r.IntN(200)
		random := func() float64 {
			if r.IntN(30) == 0 {
				return []float64{0, math.Inf(-1), math.NaN(), math.MaxFloat64, math.SmallestNonzeroFloat64}[r.IntN(5)]
			}
			return math.Ldexp(r.NormFloat64(), lowest+r.IntN(spread))
		}
		got, want := Sums{make([]int64, stride*groupCount-1), stride}, Sums{make([]int64, stride*groupCount-1), stride}
		var groups []int32
		var xs, ys []float64
		for i := range 1 + r.IntN(4<<r.IntN(8)) {
			groups, xs = append(groups, r.Int32N(groupCount)), append(xs, random())
			if round%2 == 0 {
				want.at(groups[i]).add(xs[i])
			} else {
				ys = append(ys, random())
				want.at(groups[i]).addProduct(xs[i], ys[i])
			}
		}
		got.Add(groups, xs, ys, func(int32) { t.Fatal("a few terms filled a sum") })
		if !slices.Equal(got.Words, want.Words) {
			t.Fatalf("%v and %v give %x, want %x", xs, ys, got.Words, want.Words)
		}
	}
}

func TestManyTermsAtOnceAddAsSingleTermsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 12))
	takenInAll := 0
	for round := range 3000 {
		lowest, spread := r.IntN(2140)-1100, 1+r.IntN(200)
		xs := make([]float64, r.IntN(4<<r.IntN(12)))
		for i := range xs {
			xs[i] = math.Ldexp(r.NormFloat64(), lowest+r.IntN(spread))
			if round%7 == 0 { // every piece is as large as can be
				xs[i] = math.Ldexp(1<<53-1, lowest)
			}
		}
		if len(xs) > 0 && round%3 == 0 {
			xs[r.IntN(len(xs))] = []float64{0, math.Inf(-1), math.NaN(), math.MaxFloat64, math.SmallestNonzeroFloat64}[r.IntN(5)]
		}
		got, taken := SumOf(xs)
		var want Sum
		for _, x := range xs[:taken] {
			want.add(x)
		}
		if takenInAll += taken; got != want {
			t.Fatalf("round %d: %d terms give %x, want %x", round, taken, got, want)
		}
	}
	if hasKernel && takenInAll == 0 {
		t.Error("no terms were taken")
	}
}

func TestAFullSumIsEmptiedBeforeItOverflows(t *testing.T) {
	const terms = 100_000
	for _, x := range []float64{1<<53 - 1, 1 - 1<<53} {
		sums := Sums{make([]int64, binCount), binCount}
		var total Total
		empty := func(int32) {
			more := sums.at(0).Total()
			total.Merge(&more)
			clear(sums.Words)
		}
		sums.Add(make([]int32, terms), slices.Repeat([]float64{x}, terms), nil, empty)
		empty(0)
		if value := total.Value(1); value.Float() != x*terms {
			t.Errorf("got %v, want %v", value.Float(), x*terms)
		}
	}
}
