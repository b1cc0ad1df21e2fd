package sql

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"prunefs/scan/lazyregexp"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or a bare name
	quotedToken           // a name in quotes
	numberToken
	stringToken
	symbolToken
)

type token struct {
	kind tokenKind
	text string
	key  string // of a word in lower case, of a symbol its usual spelling, else empty
	at   int
}

var (
	numberPattern = lazyregexp.New(`^(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	symbolPattern = lazyregexp.New(`^(<=|>=|<>|!=|==|\|\||::|//|\*\*|->>?|[-+*/%^<>=(),.;\[\]])`)
	symbolAliases = map[string]string{"==": "=", "!=": "<>", "**": "^"}
)

// next reads the token at the start of s, which is not a space, and its length.
func next(s string) (token, int, error) {
	if s[0] == '\'' || s[0] == '"' || s[0] == '`' {
		return quoted(s)
	}
	if word := leadingWord(s); word != "" {
		return token{kind: wordToken, text: word, key: strings.ToLower(word)}, len(word), nil
	}
	if number := numberPattern().FindString(s); number != "" {
		if rest := leadingWord(s[len(number):]); rest != "" {
			return token{}, 0, fmt.Errorf("%s is neither a number nor a name; put text in single quotes, and such a name in double quotes", number+rest)
		}
		return token{kind: numberToken, text: strings.ReplaceAll(number, "_", "")}, len(number), nil
	}
	symbol := symbolPattern().FindString(s)
	if usual, ok := symbolAliases[symbol]; ok {
		return token{kind: symbolToken, text: symbol, key: usual}, len(symbol), nil
	} else if symbol != "" {
		return token{kind: symbolToken, text: symbol, key: symbol}, len(symbol), nil
	}
	r, _ := utf8.DecodeRuneInString(s)
	hint := ""
	switch r {
	case '&', '|', '!':
		hint = "; write AND, OR and NOT"
	case '‘', '’', '“', '”':
		hint = "; use straight quotes"
	}
	return token{}, 0, fmt.Errorf("unexpected %q%s", r, hint)
}

func quoted(s string) (token, int, error) {
	mark, kind := s[:1], quotedToken
	if mark == "'" {
		kind = stringToken
	}
	for i := 1; i < len(s); i++ {
		if s[i] != s[0] {
			continue
		}
		i++
		if i == len(s) || s[i] != s[0] {
			return token{kind: kind, text: strings.ReplaceAll(s[1:i-1], mark+mark, mark)}, i, nil
		}
	}
	return token{}, 0, fmt.Errorf("the quote in %s is never closed", excerpt(s))
}

// lex splits the source into tokens, of which the last is an endToken.
func lex(source string) ([]token, error) {
	var tokens []token
	for rest := skipSpace(source); rest != ""; {
		t, size, err := next(rest)
		if err != nil {
			return nil, err
		}
		t.at = len(source) - len(rest)
		tokens, rest = append(tokens, t), skipSpace(rest[size:])
	}
	return append(tokens, token{at: len(source)}), nil
}

// skipSpace also skips comments.
func skipSpace(s string) string {
	for {
		s = strings.TrimLeftFunc(s, unicode.IsSpace)
		switch {
		case strings.HasPrefix(s, "--"):
			_, s, _ = strings.Cut(s, "\n")
		case strings.HasPrefix(s, "/*") && strings.Contains(s[2:], "*/"):
			_, s, _ = strings.Cut(s[2:], "*/")
		default:
			return s
		}
	}
}

// excerpt quotes the start of s for a message.
func excerpt(s string) string {
	const most = 30
	if utf8.RuneCountInString(s) > most {
		return fmt.Sprintf("%.*q…", most, s)
	}
	return fmt.Sprintf("%q", s)
}

// leadingWord returns the bare name or keyword that s starts with, or "".
func leadingWord(s string) string {
	body := strings.TrimPrefix(s, "@")
	if first, _ := utf8.DecodeRuneInString(body); first != '_' && !unicode.IsLetter(first) {
		return ""
	}
	rest := strings.TrimLeftFunc(body, func(c rune) bool { return c == '_' || c == '$' || unicode.In(c, unicode.L, unicode.N, unicode.M) })
	return s[:len(s)-len(rest)]
}
