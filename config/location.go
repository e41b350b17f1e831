package config

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// location returns a folder's path, or a bucket's URL.
func location(text string) (string, error) {
	if !strings.Contains(text, "://") {
		return folder(text)
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.User != nil: // unquoted, as it may hold a password
		return "", errors.New("must be a path or a URL, with no user or password in it")
	case u.Scheme == "file" && (u.Host == "" || u.Host == "localhost") && u.Path != "":
		return folder(u.Path)
	case u.Scheme == "file":
		return "", fmt.Errorf("%q needs three slashes and a full path, as in file:///var/lib/bronzed", text)
	case u.Scheme != "s3" && u.Scheme != "gs" && u.Scheme != "azblob":
		return "", fmt.Errorf("the scheme %q is not one of: file, s3, gs, azblob", u.Scheme)
	case u.Host == "":
		return "", fmt.Errorf("%q names no bucket", text)
	case u.Query().Has("prefix") || u.Query().Has("key"):
		return "", fmt.Errorf("give the folder as the URL's path, as in %s://%s/folder", u.Scheme, u.Host)
	}
	return text, nil
}

// folder accepts a path at which a folder is, or could be made.
func folder(text string) (string, error) {
	if text == "" {
		return "", errors.New("must not be empty")
	}
	for name := text; name != filepath.Dir(name); name = filepath.Dir(name) {
		if info, err := os.Stat(name); err == nil && !info.IsDir() {
			return "", fmt.Errorf("%s is not a folder", name)
		}
	}
	return text, nil
}

// contains reports whether the location inner is outer, or lies inside it.
func contains(outer, inner string) bool {
	return strings.HasPrefix(canonical(inner), canonical(outer))
}

// canonical spells a location in one way, ending in a slash.
func canonical(location string) string {
	if u, err := url.Parse(location); err == nil && strings.Contains(location, "://") {
		return u.Scheme + "://" + path.Join(strings.ToLower(u.Host), u.Path) + "/"
	}
	absolute, err := filepath.Abs(location)
	if err != nil {
		absolute = location
	}
	return strings.TrimSuffix(resolveLinks(absolute), "/") + "/"
}

// resolveLinks follows the symbolic links in as much of a path as exists.
func resolveLinks(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(resolveLinks(parent), filepath.Base(name))
	}
	return name
}
