package text

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/magiconair/properties"
)

const maxPropertiesBytes = 1_000_000

// lineEnd takes in trailing blanks, which would otherwise undo a backslash that continues the line.
var lineEnd = regexp.MustCompile(`[ \t]*(\r\n|\r|\n)`)

// Properties is a Java properties file, with its keys in lower case and its values trimmed, as Kafka trims them.
type Properties map[string]string

// ReadProperties reads a file such as client.properties or server.properties.
func ReadProperties(path string) (Properties, error) {
	data, err := Read(path, maxPropertiesBytes)
	if err != nil {
		return nil, err
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes(lineEnd.ReplaceAll(data, []byte("\n")))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	all := Properties{}
	for _, key := range parsed.Keys() {
		all[strings.ToLower(key)] = strings.TrimSpace(parsed.GetString(key, ""))
	}
	return all, nil
}

// First is the value of the first of the keys that has one.
func (p Properties) First(keys ...string) string {
	for _, key := range keys {
		if p[key] != "" {
			return p[key]
		}
	}
	return ""
}
