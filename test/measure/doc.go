// Package measure gives the figures of docs/compaction.md. It needs the tag real, and `make measure` runs it.
package measure
