package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func manualPages(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../../docs/*.md")
	must(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		pages[path] = readFile(t, path)
	}
	return pages
}

func TestTheManualsConfigurationsLoad(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	s.makeKey("ca")
	for _, secret := range []string{"token.txt", "password.txt", "git-token", "anthropic.key"} {
		writeFile(t, s.path(secret), token)
	}
	for _, dir := range []string{"api", "docs"} {
		must(t, os.Mkdir(s.path(dir), 0o755))
	}
	checked := 0
	for path, page := range manualPages(t) {
		for _, block := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(page, -1) {
			config := strings.ReplaceAll(block[1], `host = "/srv/`, `host = "`)
			if strings.HasPrefix(config, "allow_hosts") {
				config = "[defaults]\n" + config
			}
			writeFile(t, s.path("berth.toml"), config)
			check := s.command("config", "check")
			check.Env = append(check.Env, "OTHER="+token)
			if r := run(t, check); r.code != 0 {
				t.Errorf("%s:\n%s%s", path, config, r.stderr)
			}
			checked++
		}
	}
	equal(t, "some were found", checked > 10, true)
}

func TestTheManualsCommandsAndFlagsExist(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	helps := map[string]string{}
	help := func(words []string) string {
		key := strings.Join(words, " ")
		if helps[key] == "" {
			helps[key] = s.berth(append(slices.Clone(words), "--help")...).ok()
		}
		return helps[key]
	}
	code, use := regexp.MustCompile("(?s)```.*?```|`[^`]*`"), regexp.MustCompile("(?m)(?:^|[`(]|sudo bin/|\\$ |\\| |sudo |@\\S+ |coder )berth ([a-z][^`|#;\n]*)")
	for path, page := range manualPages(t) {
		for _, match := range use.FindAllStringSubmatch(strings.Join(code.FindAllString(page, -1), "\n"), -1) {
			line, _, _ := strings.Cut(match[1], " -- ")
			var words []string
			for _, word := range strings.Fields(strings.NewReplacer("[", "", "]", "", ")", "").Replace(line)) {
				text := help(words)
				switch isCommand := !strings.HasPrefix(word, "-") && strings.Contains(text, "[command]"); {
				case isCommand && strings.Contains(text, "\n  "+word+" "):
					words = append(words, word)
				case isCommand, strings.HasPrefix(word, "--") && !strings.Contains(text, word+" "):
					t.Errorf("%s: `berth %s` has no %s", path, strings.Join(words, " "), word)
				}
			}
		}
	}
	equal(t, "some were found", len(helps) > 30, true)
}
