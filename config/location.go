package config

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// CheckStoresPersist refuses a default location that would lose what is written to it. A location that somebody
// gave is their choice.
func (s *Settings) CheckStoresPersist(hasVault bool) error {
	defaultVault := hasVault && s.Vault.IsDefault
	if defaultVault && strings.Contains(s.Store.URL, "://") {
		return fmt.Errorf("vault.url: store.url is a bucket, but the only copy of any personal data would go to %s "+
			"on this machine's disk. Set vault.url to a bucket of its own, "+
			"or to that folder if the disk is permanent. A source whose contract has `pii: none` needs no vault",
			s.Vault.URL)
	}
	if !s.Store.RequireVolume {
		return nil
	}

	const problem = "%s: %s is not on a volume, so its data would be lost when the container is removed; " +
		"mount a volume at the working folder, or set %[1]s"
	if s.Store.IsDefault && isOnRootFileSystem(s.Store.URL) {
		return fmt.Errorf(problem, "store.url", s.Store.URL)
	}
	if defaultVault && isOnRootFileSystem(s.Vault.URL) {
		return fmt.Errorf(problem, "vault.url", s.Vault.URL)
	}
	return nil
}

// isOnRootFileSystem judges a folder that does not exist yet by the nearest one above it.
func isOnRootFileSystem(folder string) bool {
	var root, nearest syscall.Stat_t
	if syscall.Stat("/", &root) != nil {
		return false
	}
	name := canonical(folder)
	for syscall.Stat(name, &nearest) != nil {
		name = filepath.Dir(name)
	}
	if nearest.Dev != root.Dev {
		return false
	}

	// A volume is on the root's device if the container's root is a plain folder, as with the storage driver vfs.
	mounts, _ := os.ReadFile("/proc/self/mounts") // only Linux has it; elsewhere the device decides
	return !isBelowAMount(canonical(folder), string(mounts))
}

// isBelowAMount reports whether a canonical folder is in any mount but the root, given the text of /proc/self/mounts.
func isBelowAMount(folder, mounts string) bool {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(mounts) {
		fields := strings.Split(line, " ")
		if len(fields) > 1 && fields[1] != "/" && strings.HasPrefix(folder, unescape.Replace(fields[1])+"/") {
			return true
		}
	}
	return false
}

// location returns a folder's path, or a bucket's URL.
func location(text string) (string, error) {
	if !strings.Contains(text, "://") {
		return folder(text)
	}
	u, err := url.Parse(text)
	if err != nil || u.User != nil {
		// The error does not quote the text, which may hold a password.
		return "", errors.New("must be a path or a URL, with no user or password in it")
	}

	if u.Scheme == "file" {
		isLocal := u.Host == "" || u.Host == "localhost"
		if !isLocal || u.Path == "" {
			return "", fmt.Errorf("%q needs three slashes and a full path, as in file:///var/lib/bronzed", text)
		}
		return folder(u.Path)
	}

	if u.Scheme != "s3" && u.Scheme != "gs" && u.Scheme != "azblob" {
		return "", fmt.Errorf("the scheme %q is not one of: file, s3, gs, azblob", u.Scheme)
	}
	if u.Host == "" {
		return "", fmt.Errorf("%q names no bucket", text)
	}
	if u.Query().Has("prefix") || u.Query().Has("key") {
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
		info, err := os.Stat(name)
		if err == nil && !info.IsDir() {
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
	u, err := url.Parse(location)
	if err == nil && strings.Contains(location, "://") {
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
	parent := filepath.Dir(name)
	if parent == name {
		return name
	}
	return filepath.Join(resolveLinks(parent), filepath.Base(name))
}
