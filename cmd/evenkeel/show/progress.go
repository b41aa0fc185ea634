package show

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"

	"evenkeel/internal/text"
	"evenkeel/model/units"
	v1 "evenkeel/proto/evenkeel/v1"
)

func share(p *v1.Progress) float64 {
	if p.GetBytes() > 0 {
		return p.GetCopiedBytes() / p.GetBytes()
	}
	return float64(p.GetDone()) / float64(max(1, p.GetMoves()))
}

func progress(p *v1.Progress) string {
	percent, copied := int(100*share(p)), ""
	if p.GetDone() < p.GetMoves() {
		percent = min(percent, 99)
	}
	if p.GetBytes() > 0 {
		copied = units.Bytes(p.GetCopiedBytes()) + " of " + units.Bytes(p.GetBytes()) + "  "
	}
	return fmt.Sprintf("%s %3d%%  %s%d of %d moves  %s left", bar(share(p), 20, "·"), percent, copied,
		p.GetDone(), p.GetMoves(), units.Duration(p.GetTimeLeft().AsDuration()))
}

// Ticker shows how a wait is going: as one line that is rewritten on a terminal, and elsewhere as a line now and then.
type Ticker struct {
	Page *Page

	stage   string
	written time.Time
}

// Run shows a run's progress.
func (t *Ticker) Run(p *v1.Progress) {
	t.show(fmt.Sprint(int(5*share(p)), p.GetWaitingFor()), joined("; others wait: ", progress(p), p.GetWaitingFor()))
}

// Verdict shows why nothing is running.
func (t *Ticker) Verdict(v *v1.Verdict) { t.show(v.GetOutcome(), verdict(v, time.Now())) }

// Clear takes the line off a terminal.
func (t *Ticker) Clear() {
	if t.Page.terminal {
		fmt.Fprint(t.Page.out, "\r\x1b[K")
	}
}

func (t *Ticker) show(stage, line string) {
	if !t.Page.terminal {
		if stage != t.stage || time.Since(t.written) > time.Minute {
			t.stage, t.written = stage, time.Now()
			t.Page.Line(Plain, "%s", line)
		}
		return
	}
	shown := []rune(text.Printable(line))
	if width, _, _ := term.GetSize(int(t.Page.out.(*os.File).Fd())); width > 0 { // a line that wraps cannot be rewritten
		shown = shown[:min(len(shown), width-1)]
	}
	t.Clear()
	fmt.Fprint(t.Page.out, string(shown))
}
