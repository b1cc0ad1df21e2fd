package mountopts

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/store"
)

const (
	maxThreads = 4096
	minMemory  = 1 << 20
)

func parseSwitch(text string) (bool, error) {
	switch canonical(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is not true or false", text)
}

func parseWord(text string) (string, error) {
	word := strings.TrimSpace(text)
	if word == "" {
		return "", errors.New("the value is empty")
	}
	return word, nil
}

func parseLogLevel(text string) (level slog.Level, err error) {
	if level.UnmarshalText([]byte(strings.Replace(canonical(text), "warning", "warn", 1))) != nil {
		return 0, fmt.Errorf("%q is not debug, info, warn or error", text)
	}
	return level, nil
}

// parseAddress takes a port alone to be on loopback.
func parseAddress(text string) (string, error) {
	address := strings.TrimSpace(text)
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("%q is not HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080", store.Redact(text))
	}
	return address, nil
}

func parseThreads(text string) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 1 || n > maxThreads {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d", text, maxThreads)
	}
	return n, nil
}

func parseID(text string) (*uint32, error) {
	id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 32)
	if err != nil || id == math.MaxUint32 {
		return nil, fmt.Errorf("%q is not a numeric id, as id -u or id -g prints it", text)
	}
	return new(uint32(id)), nil
}

func parseUmask(text string) (*uint32, error) {
	bits, err := strconv.ParseUint(strings.TrimSpace(text), 8, 9)
	if err != nil {
		return nil, fmt.Errorf("%q is not an octal mask from 000 to 777, such as 027", text)
	}
	return new(uint32(bits)), nil
}

func parsePushdown(text string) (string, error) {
	word := strings.ReplaceAll(canonical(text), "-", "_")
	if !slices.Contains([]string{"all", "constant_only", "dynamic_only", "none"}, word) {
		return "", fmt.Errorf("%q is not all, constant_only, dynamic_only or none", text)
	}
	return word, nil
}

// quantity is a number and its unit. It has no comma, since 1,500 can be read two ways.
var quantity = lazyregexp.New(`^(\d+\.?\d*|\.\d+)[\s\p{Zs}]*([a-z]*)$`)

// parseSize reads GB as 10^9 bytes, and GiB and a bare G as 2^30, as dd and Docker do.
func parseSize(text string) (int64, error) {
	if parts := quantity().FindStringSubmatch(canonical(text)); parts != nil {
		number, unit := parts[1], parts[2]
		if len(unit) == 1 && unit != "b" {
			unit += "ib"
		}
		if size, err := humanize.ParseBytes(number + unit); err == nil && size <= math.MaxInt64/2 {
			return int64(size), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size such as 512MiB, 1.5GB or 2G", text)
}

func parseMemory(text string) (int64, error) {
	size, err := parseSize(text)
	if err == nil && size < minMemory {
		return 0, fmt.Errorf("%q is %d bytes, and the least is 1MiB; write a size such as 512MiB", text, size)
	}
	return size, err
}

func parseLimit(text string) (int64, error) {
	if word := canonical(text); word == "off" || word == "none" || word == "false" {
		return 0, nil
	}
	return parseSize(text)
}

// timeUnits are the spellings that time.ParseDuration lacks. A bare number is seconds.
var timeUnits = map[string]time.Duration{
	"": time.Second, "sec": time.Second, "second": time.Second,
	"min": time.Minute, "minute": time.Minute,
	"hr": time.Hour, "hour": time.Hour,
	"d": 24 * time.Hour, "day": 24 * time.Hour,
}

var spaceBesideUnit = lazyregexp.New(`([a-z])\s+|\s+([a-z])`)

func parseDuration(text string) (time.Duration, error) {
	compact := spaceBesideUnit().ReplaceAllString(canonical(text), "$1$2")
	if duration, err := time.ParseDuration(compact); err == nil && duration >= 0 {
		return duration, nil
	}
	if parts := quantity().FindStringSubmatch(canonical(text)); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64)
		if unit, ok := timeUnits[strings.TrimSuffix(parts[2], "s")]; ok && number*float64(unit) < math.MaxInt64 {
			return time.Duration(number * float64(unit)), nil
		}
	}
	return 0, fmt.Errorf("%q is not a time such as 0, 500ms, 30s or 5m", text)
}
