package manual

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"bronzed/test/harness"
	"bronzed/test/harness/must"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	link        = regexp.MustCompile(`\]\(([^)\s#]*)#?([^)\s]*)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
	pageInCode  = regexp.MustCompile(`\b(packs/\w+/)?docs/[\w/-]+\.md`)
)

// projectFiles returns the project's files with some extensions, from its root.
func projectFiles(t *testing.T, extensions ...string) (paths []string) {
	t.Helper()
	skipped := []string{".git", ".cache", "bin", "data", "dist", "testdata"}
	must.Succeed(t, fs.WalkDir(os.DirFS(harness.Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains(skipped, entry.Name()) {
			return fs.SkipDir
		}
		if slices.Contains(extensions, filepath.Ext(path)) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func read(path string) string {
	return string(must.Get(os.ReadFile(filepath.Join(harness.Root(), path))))
}

func exists(path string) bool {
	_, err := os.Stat(filepath.Join(harness.Root(), path))
	return err == nil
}

func prose(page string) string { return fencedBlock.ReplaceAllString(read(page), "") }

// hasAnchor spells headings as GitHub does.
func hasAnchor(page, anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(prose(page), -1), func(match []string) bool {
		return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor
	})
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsLinked(t *testing.T) {
	pages := projectFiles(t, ".md")
	linked := map[string]bool{}
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(prose(page), -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
				linked[target] = true
			}
			if !exists(target) || match[2] != "" && !hasAnchor(target, match[2]) {
				t.Errorf("%s: %s leads nowhere", page, match[0][1:])
			}
		}
	}

	for _, page := range pages {
		if strings.Contains(page, "docs/") && !linked[page] {
			t.Errorf("no page links to %s", page)
		}
	}
}

func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	for _, path := range projectFiles(t, ".go", ".sh", ".sql", ".yaml", ".yml") {
		for _, page := range pageInCode.FindAllString(read(path), -1) {
			if !exists(page) {
				t.Errorf("%s names %s, which is not there", path, page)
			}
		}
	}
}
