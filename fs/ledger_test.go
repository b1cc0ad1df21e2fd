//go:build linux

package fs

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// modelKernel follows the rules in the ledger's comment, for one file.
type modelKernel struct {
	t       *testing.T
	ledger  ledger
	size    int64
	version int
	// calls are under way. Each runs to its next pause, and returns the rest of itself or nil.
	calls        []modelCall
	lastPageBusy bool
	endReached   bool
}

type modelCall func() modelCall

const modelSize, modelReadAhead = 200_000, 128 << 10

func newModelKernel(t *testing.T) *modelKernel {
	k := &modelKernel{t: t}
	k.ledger.notify = func() bool { k.version++; return true }
	k.size, _ = k.ledger.answerLookup()
	return k
}

// reply delivers a size for a call that was sent at a version, and then does what follows.
func (k *modelKernel) reply(sent int, size int64, then func()) modelCall {
	return func() modelCall {
		if sent == k.version {
			k.size = size
			k.version++
		}
		then()
		return nil
	}
}

func (k *modelKernel) lookup() modelCall {
	sent := k.version
	return func() modelCall {
		size, _ := k.ledger.answerLookup()
		return k.reply(sent, size, func() {})
	}
}

func (k *modelKernel) stat(guess int64) modelCall {
	sent := k.version
	return func() modelCall {
		if !k.ledger.allowGuess(1, guess) {
			k.ledger.answerStat(1)
			guess = modelSize
		}
		return k.reply(sent, guess, func() {})
	}
}

// readEnd is a READ that reaches the end of the file, on a handle that is early unless
// the size is known.
func (k *modelKernel) readEnd(offset int64, mayBeLate bool) modelCall {
	lastPage := offset <= modelSize
	if offset >= k.size || lastPage && (k.lastPageBusy || k.endReached) {
		return nil
	}
	k.lastPageBusy = k.lastPageBusy || lastPage
	_, known := k.ledger.get()
	sent := k.version
	return func() modelCall {
		read := k.ledger.beginPageRead(offset, modelReadAhead, !known || !mayBeLate)
		return func() modelCall {
			k.ledger.learn(modelSize)
			if !k.ledger.allowShortReply(read) {
				k.lastPageBusy = k.lastPageBusy && !lastPage
				return nil
			}
			return k.reply(sent, max(offset, modelSize), func() {
				k.endReached = true
				if k.size != modelSize {
					k.t.Fatalf("the reader gets zeros: the kernel holds the size %d", k.size)
				}
			})
		}
	}
}

func (k *modelKernel) advance(i int) {
	if rest := k.calls[i](); rest != nil {
		k.calls[i] = rest
	} else {
		k.calls = slices.Delete(k.calls, i, i+1)
	}
	if k.size < modelSize {
		k.t.Fatalf("sendfile would stop at %d", k.size)
	}
}

func (k *modelKernel) send(call modelCall) {
	if call != nil {
		k.calls = append(k.calls, call)
	}
}

func TestNoOrderOfRepliesPadsOrCutsAFile(t *testing.T) {
	for seed := range uint64(5000) {
		k, random := newModelKernel(t), rand.New(rand.NewPCG(seed, 0))
		for range 30 {
			switch choice := random.IntN(12); {
			case choice == 0:
				k.send(k.lookup())
			case choice == 1:
				k.send(k.stat(hugeSize))
			case choice == 2:
				k.send(k.stat(1))
			case choice < 5:
				k.send(k.readEnd(int64(choice-2)*modelReadAhead, random.IntN(2) == 0))
			case len(k.calls) > 0:
				k.advance(random.IntN(len(k.calls)))
			}
		}
		for tries := 0; !k.endReached; tries++ {
			if tries > 2 {
				t.Fatalf("seed %d: the last page is refused again and again", seed)
			}
			for k.send(k.readEnd(modelReadAhead, false)); len(k.calls) > 0; {
				k.advance(0)
			}
		}
	}
}

func TestTheLedgerKeepsToOneSize(t *testing.T) {
	var l ledger
	first, again := l.learn(5), l.learn(5)
	if !first || !again || l.learn(6) || l.allowGuess(1, hugeSize) {
		t.Error("a second size or a guess was accepted")
	}
}

func TestASeekIsRepairedUnlessItCameAfterTheNotice(t *testing.T) {
	var l ledger
	l.learn(5)
	got := []bool{l.answerStat(7), l.answerStat(7), l.answerStat(8), l.answerStat(0), l.answerStat(0)}
	l.confirmStored()
	if want := []bool{true, false, true, true, true, false}; !slices.Equal(append(got, l.answerStat(9)), want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
