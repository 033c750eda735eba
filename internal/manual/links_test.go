package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Error(err)
	}
	return string(text)
}

func TestTheManualsLinksLead(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	heading, notInAnchor := regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^a-z0-9_ -]`)
	for _, path := range append(pages, "../../README.md", "../../CONTRIBUTING.md") {
		page := read(t, path)
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(page, -1) {
			target := page
			if link[1] != "" {
				target = read(t, filepath.Join(filepath.Dir(path), link[1]))
			}
			if link[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(target, -1), func(title []string) bool {
				return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == link[2]
			}) {
				t.Errorf("%s: %s leads nowhere", path, link[0])
			}
		}
	}
}
