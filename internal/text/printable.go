package text

import (
	"strconv"
	"strings"
)

// Printable spells out the characters that a terminal or a chat would obey rather than show, line breaks included.
func Printable(s string) string {
	var shown strings.Builder
	for _, r := range s {
		if strconv.IsGraphic(r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return shown.String()
}
