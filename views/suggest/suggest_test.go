package suggest

import (
	"strings"
	"testing"
)

func TestOnlyWhatIsNearIsSuggested(t *testing.T) {
	candidates := strings.Fields("or order where files limit hour mod year dep_delay carrier addr.city select")
	synonyms := Synonyms{"top": "limit", "mode": "", "distinct": "group"}
	for word, want := range map[string]string{
		"sort": "", "filter": "", "corr": "", "x": "", "mode": "", "distinct": "", "TOP": "limit",
		"huor": "hour", "selct": "select", "Carier": "carrier", "dep-dealy": "dep_delay", "delay": "dep_delay", "city": "addr.city", "lim": "limit",
	} {
		if got, ok := synonyms.Nearest(word, candidates); ok != (want != "") || ok && got != want {
			t.Errorf("%s suggests %q (%v), want %q", word, got, ok, want)
		}
	}
}
