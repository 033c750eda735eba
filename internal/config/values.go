package config

import (
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"
)

// parsed reads a string with parse.
func parsed[T any](v value, parse func(string) (T, error)) (result T) {
	text, ok := v.raw().(string)
	if !ok {
		v.fail("must be text in quotes")
		return result
	}
	result, err := parse(text)
	if err != nil {
		v.fail("%v", err)
	}
	return result
}

// parsedList reads one string or a list of them with parse.
func parsedList[T any](v value, parse func(string) (T, error)) (results []T) {
	items, ok := v.raw().([]any)
	if !ok {
		items = []any{v.raw()}
	}
	for i, item := range items {
		text, ok := item.(string)
		if !ok {
			v.fail(`must be a list of text in quotes, such as ["a", "b"]`)
			return nil
		}
		if result, err := parse(text); err == nil {
			results = append(results, result)
		} else if len(items) > 1 {
			v.fail("item %d: %v", i+1, err)
		} else {
			v.fail("%v", err)
		}
	}
	return results
}

func nonEmptyList(v value, parse func(string) (string, error)) []string {
	if list, ok := v.raw().([]any); ok && len(list) == 0 {
		v.fail("the list is empty; leave the key out for the default")
	}
	return parsedList(v, parse)
}

func (v value) choice(choices ...string) string {
	return parsed(v, func(text string) (string, error) {
		if choice := strings.ToLower(strings.TrimSpace(text)); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf(`%.70q is not available; use "%s"`, text, strings.Join(choices, `" or "`))
	})
}

// path is relative to the file.
func (v value) path() string {
	return parsed(v, func(path string) (string, error) {
		switch rest, inHome := strings.CutPrefix(path, "~/"); {
		case strings.TrimSpace(path) == "":
			return "", errors.New("the path is empty")
		case inHome:
			home, err := os.UserHomeDir()
			return filepath.Join(home, rest), err
		case filepath.IsAbs(path):
			return filepath.Clean(path), nil
		}
		return filepath.Join(filepath.Dir(v.file), path), nil
	})
}

// scalar gives a number or a string as trimmed text, so that either may be quoted.
func (v value) scalar() string {
	if number, ok := v.raw().(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return strings.TrimSpace(fmt.Sprint(v.raw()))
}

func (v value) flag() bool {
	text := strings.ToLower(v.scalar())
	if text != "true" && text != "false" {
		v.fail("%.40q is neither true nor false", v.scalar())
	}
	return text == "true"
}

func (v value) count(least, most int) int {
	n, err := strconv.Atoi(v.scalar())
	if err != nil || n < least || n > most {
		v.fail("%.40q is not a whole number from %d to %d", v.scalar(), least, most)
	}
	return n
}

func (v value) size(least int64) int64 {
	const most = 1 << 50
	n, err := units.RAMInBytes(strings.Join(strings.Fields(v.scalar()), " "))
	switch {
	case err != nil || n < 0 || n > most:
		v.fail(`%.40q is not a size such as "512MiB" or "2GiB"`, v.scalar())
	case n < least:
		v.fail(`%.40q is below the least, %q; a number without a unit is bytes`, v.scalar(), units.BytesSize(float64(least)))
	}
	return n
}

func (v value) sizeOrZero(least int64) int64 {
	if n, err := units.RAMInBytes(v.scalar()); err == nil && n == 0 {
		return 0
	}
	return v.size(least)
}

// ParseDuration takes Go's form, and whole days before it, as in "7d" or "1d 12h".
func ParseDuration(given string) (time.Duration, error) {
	text := strings.ToLower(strings.Join(strings.Fields(given), ""))
	var days time.Duration
	if number, rest, ok := strings.Cut(text, "d"); ok {
		if n, err := strconv.ParseUint(number, 10, 16); err == nil {
			days, text = time.Duration(n)*24*time.Hour, "0s"+rest
		}
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > math.MaxInt64/4 {
		return 0, fmt.Errorf(`%.40q is not a duration such as "90s", "15m", "1h30m" or "7d"`, given)
	}
	return d + days, nil
}

func (v value) duration(least time.Duration) time.Duration {
	d, err := ParseDuration(v.scalar())
	if err != nil {
		v.fail("%v", err)
	} else if d < least {
		v.fail("%.40q is below the least, %q", v.scalar(), least)
	}
	return d
}

func (v value) checkVariable() {
	if v.name() == "" || strings.ContainsAny(v.name(), "=\x00") {
		v.fail("not a variable's name")
	}
}

func (v value) env() map[string]string {
	env := map[string]string{}
	for _, entry := range v.entries() {
		entry.checkVariable()
		env[entry.name()] = parsed(entry, func(text string) (string, error) {
			if strings.Contains(text, "\x00") {
				return "", errors.New("a variable cannot hold a NUL byte")
			}
			return text, nil
		})
	}
	return env
}

func parseListen(text string) (string, error) {
	text = strings.TrimSpace(text)
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	// The host goes into ssh_config files, where anything else could start another directive.
	const hostCharacters = "abcdefghijklmnopqrstuvwxyz0123456789.-_:%"
	if err != nil || strings.Trim(strings.ToLower(host), hostCharacters) != "" {
		return "", fmt.Errorf(`%.70q is not an address such as "127.0.0.1:2222" or "[::1]:2222"`, text)
	}
	return text, nil
}

// parsePublicAddress leaves the port empty if none is given; the listener's is then meant.
func parsePublicAddress(text string) (string, error) {
	text = strings.TrimSpace(text)
	if _, err := parseListen(text); err == nil && !strings.HasPrefix(text, ":") {
		return text, nil
	}
	if _, err := parseListen(text + ":0"); err == nil && text != "" {
		return text + ":", nil
	}
	return "", fmt.Errorf(`%.70q is not an address such as "dev.example.com:2222"`, text)
}
