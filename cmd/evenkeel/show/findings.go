package show

// Level is how much a finding matters.
type Level string

// The levels.
const (
	Fine   Level = "ok"
	Advice Level = "advice"
	Fault  Level = "fault"
)

// Finding is one result of `evenkeel doctor`.
type Finding struct {
	Level Level  `json:"level"`
	What  string `json:"what"`
	Fix   string `json:"fix,omitempty"`
}

// Findings writes each finding, with its fix beneath it.
func (p *Page) Findings(findings []Finding) {
	styles := map[Level]Style{Fine: Green, Advice: Yellow, Fault: Red}
	for _, f := range findings {
		p.Line(styles[f.Level], "%-6s  %s", f.Level, f.What)
		if f.Fix != "" {
			p.Line(Plain, "        fix: %s", f.Fix)
		}
	}
}
