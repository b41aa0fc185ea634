// Package text reads the files that users bring, and keeps their words from being taken for commands.
package text

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"evenkeel/model/units"
)

// Read returns a file as UTF-8, whichever byte-order mark it was saved with. It refuses one of more than limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	tooLarge := fmt.Errorf("%s is larger than the limit of %s", path, units.Bytes(float64(limit)))
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit { // a pipe has no size to look at first
		return nil, tooLarge
	}
	return data, nil
}
