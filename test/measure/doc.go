// Package measure gives the figures of docs/reference/compaction.md. It needs the tag real, and `make measure` runs it.
package measure
