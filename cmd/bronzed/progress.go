package main

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"bronzed/internal/words"
)

// progress draws a bar on a terminal, and elsewhere nothing. One that cannot be drawn is no reason to stop.
type progress struct {
	to    io.Writer
	stage string
	bar   *progressbar.ProgressBar // nil while none is shown
}

func (p *progress) show(stage string, done, total int64) {
	if file, ok := p.to.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) || total < 1 {
		return
	}
	if p.bar == nil || stage != p.stage || total != p.bar.GetMax64() || p.bar.IsFinished() {
		p.clear()
		p.stage, p.bar = stage, progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.to), progressbar.OptionSetDescription(words.Printable(stage)),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetRenderBlankState(true))
	}
	_ = p.bar.Set64(min(done, total))
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
