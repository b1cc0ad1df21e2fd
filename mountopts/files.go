package mountopts

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileBytes  = 4 << 20
	maxTokenBytes = 4 << 10
)

// readText decodes by the byte-order mark, which Windows editors write.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	return string(text), err
}

// withConfig returns the input with what its config file holds at present.
func (in Input) withConfig() (Input, error) {
	text, err := readText(in.ConfigPath())
	if err != nil {
		return in, fmt.Errorf("cannot read the config file: %w", err)
	}
	in.Config = text
	return in, nil
}

// ReadToken returns the token in the file of --token-file. No error quotes the file's content.
func ReadToken(path string) (string, error) {
	text, err := readText(path)
	token := strings.TrimSpace(text)
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot read the token file: %w", err)
	case token == "":
		return "", fmt.Errorf("the token file %s is empty", path)
	case len(token) > maxTokenBytes || strings.ContainsFunc(token, func(c rune) bool { return c <= ' ' || c > '~' }):
		return "", fmt.Errorf("the token file %s must hold only one token, of at most %d ASCII letters, digits and signs, "+
			"with no space or second line; 'openssl rand -hex 32' prints a good one", path, maxTokenBytes)
	}
	return token, nil
}
