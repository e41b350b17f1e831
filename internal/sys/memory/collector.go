package memory

import (
	"os"
	"runtime"
	"runtime/debug"
)

// TuneCollector sets Go's collector for landing records. GOGC overrides it.
func TuneCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}

	// A backlog fills the buffers within a moment, and a dozen collections on the way there would free nothing.
	const atStart = 600
	debug.SetGCPercent(atStart)

	// Then it collects twice as often as by default. The heap is mostly buffers without
	// pointers, so a collection is cheap, while letting the heap double would cost much memory.
	const afterTheFirst = 50
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, afterTheFirst)
}
