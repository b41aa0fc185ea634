// Package show writes the API's messages for a person at a terminal. Every word that it writes is made printable first.
package show

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"evenkeel/internal/text"
)

// Style is a colour, or none.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Page is where output goes.
type Page struct {
	out      io.Writer
	terminal bool
	colour   bool
	spaced   bool // the last line was empty
}

// NewPage uses colour only on a terminal, and not under NO_COLOR.
func NewPage(out io.Writer) *Page {
	file, isFile := out.(*os.File)
	terminal := isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return &Page{out: out, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// Line writes one line.
func (p *Page) Line(style Style, format string, args ...any) {
	p.write(p.paint(style, text.Printable(fmt.Sprintf(format, args...))))
}

// Blank writes an empty line, unless the last one was.
func (p *Page) Blank() {
	if !p.spaced {
		p.write("")
	}
}

func (p *Page) write(line string) {
	p.spaced = line == ""
	fmt.Fprintln(p.out, line)
}

func (p *Page) paint(style Style, s string) string {
	if !p.colour || style == Plain || s == "" {
		return s
	}
	return "\x1b[" + string(style) + "m" + s + "\x1b[0m"
}

// Cell is one field of a table.
type Cell struct {
	Text  string
	Style Style
	Right bool // aligned to the right
}

// Left is a plain cell.
func Left(s string) Cell { return Cell{Text: s} }

// Right is a plain cell for a figure.
func Right(s string) Cell { return Cell{Text: s, Right: true} }

// Table writes rows of equal length under their headings. A column with nothing in it is left out.
func (p *Page) Table(headings []string, rows [][]Cell) {
	if len(rows) == 0 {
		return
	}
	widths, head := make([]int, len(headings)), make([]Cell, len(headings))
	for _, row := range rows {
		for i := range row {
			if row[i].Text = text.Printable(row[i].Text); row[i].Text != "" {
				widths[i] = max(widths[i], utf8.RuneCountInString(row[i].Text), len(headings[i]))
				head[i] = Cell{headings[i], Dim, row[i].Right}
			}
		}
	}
	for _, row := range append([][]Cell{head}, rows...) {
		var line strings.Builder
		for i, cell := range row {
			if widths[i] == 0 {
				continue
			}
			shown, padding := p.paint(cell.Style, cell.Text), strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell.Text))
			if cell.Right {
				shown, padding = padding, shown
			}
			line.WriteString(shown + padding + "  ")
		}
		p.write(strings.TrimRight(line.String(), " "))
	}
}

// bar draws a share of so many cells, to an eighth of one.
func bar(share float64, cells int, rest string) string {
	eighths := 0
	if share > 0 {
		eighths = max(1, int(min(1, share)*float64(8*cells)+0.5))
	}
	drawn := strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
	return drawn + strings.Repeat(rest, cells-utf8.RuneCountInString(drawn))
}
