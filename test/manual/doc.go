// Package manual tests the manual: that its links lead somewhere, and that its commands do what it shows.
// docs/testing.md has the rules for a page's commands.
package manual
