// Package metrics reads a broker's Prometheus endpoint, in whichever dialect it speaks, and turns successive
// readings into rates.
package metrics

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	prometheus "github.com/prometheus/common/model"
)

const (
	maxLineBytes = 1 << 20
	maxSeries    = 500_000 // of those that are kept
	batchBytes   = 8 << 10 // parsed at a time, which bounds the parser's memory
	// maxIdleRatio tells a ratio of idle time from a count of nanoseconds, which some rules give the same name.
	maxIdleRatio = 4
)

// series identifies a value in a scrape. An empty topic stands for the whole broker.
type series struct {
	topic    string
	quantity quantity
	form     form
}

type sample struct {
	value    float64
	spelling *spelling
}

// scrape is one reading of an endpoint, cut down to the series in the table of names.
type scrape map[series]sample

// parse reads the text format. Most of a scrape is of no interest, and is dropped before the parser sees it.
func parse(r io.Reader) (scrape, error) {
	s := scrape{}
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, batchBytes), maxLineBytes)
	var batch, name []byte
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		name = appendName(name[:0], line)
		if candidates, _ := lookUp(name); slices.ContainsFunc(candidates, func(c *spelling) bool { return c.mayMatch(line) }) {
			batch = append(append(batch, line...), '\n')
		}
		if len(batch) >= batchBytes {
			if err := s.addAll(batch); err != nil {
				return nil, err
			}
			batch = batch[:0]
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return nil, errors.New("the answer is not in the Prometheus text format")
	} else if err != nil {
		return nil, err
	}
	return s, s.addAll(batch)
}

// appendName appends the metric name that a line starts with, in lower case.
func appendName(name, line []byte) []byte {
	for _, c := range line {
		switch {
		case c == '{' || c == ' ' || c == '\t':
			return name
		case 'A' <= c && c <= 'Z':
			c += 'a' - 'A'
		}
		name = append(name, c)
	}
	return name
}

// lookUp finds the spellings of a lower-case name, and the topic if that is part of the name.
func lookUp(name []byte) (candidates []*spelling, topic []byte) {
	if bytes.HasPrefix(name, []byte(foldedPrefix)) {
		name, topic, _ = bytes.Cut(name, []byte(foldedTopic))
	}
	return spellings[string(name)], topic
}

func (c *spelling) mayMatch(line []byte) bool {
	return !slices.ContainsFunc(c.where, func(l label) bool { return !bytes.Contains(line, []byte(l.value)) })
}

func (c *spelling) matches(m *dto.Metric) bool {
	return !slices.ContainsFunc(c.where, func(l label) bool { return labelOf(m, l.name) != l.value })
}

// labelOf gives the value of whichever of the labels the series has.
func labelOf(m *dto.Metric, names ...string) string {
	for _, l := range m.Label {
		if slices.Contains(names, l.GetName()) {
			return l.GetValue()
		}
	}
	return ""
}

func (s scrape) addAll(lines []byte) error {
	parser := expfmt.NewTextParser(prometheus.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(lines))
	if broken, ok := errors.AsType[expfmt.ParseError](err); ok {
		return fmt.Errorf("the answer is not in the Prometheus text format: %s", broken.Msg) // its line number is not the answer's
	} else if err != nil {
		return err
	}
	for name, family := range families {
		candidates, topicInName := lookUp(appendName(nil, []byte(name)))
		for _, m := range family.Metric {
			if i := slices.IndexFunc(candidates, func(c *spelling) bool { return c.matches(m) }); i >= 0 {
				s.add(candidates[i], labelOf(m, topicLabels...)+string(topicInName), m.GetUntyped().GetValue())
			}
		}
	}
	if len(s) > maxSeries {
		return fmt.Errorf("the answer has more than %d series of traffic", maxSeries)
	}
	return nil
}

// add sums the series of one spelling, such as those for each request version. A second spelling of a quantity
// repeats the first, so only one of them counts.
func (s scrape) add(c *spelling, topic string, value float64) {
	if !(value >= 0) || math.IsInf(value, 0) {
		return
	}
	key := series{topic, c.quantity, c.form}
	if idle := c.quantity == allHandlersIdle || c.quantity == brokerHandlersIdle; idle && c.form == count && value > 0 && value < maxIdleRatio {
		key.form = gauge
	}
	if have, ok := s[key]; ok && have.spelling == c {
		value += have.value
	} else if ok && have.spelling.name < c.name {
		return
	}
	s[key] = sample{value, c}
}

// total gives a figure of the whole broker.
func (s scrape) total(q quantity, f form) (float64, bool) {
	found, ok := s[series{"", q, f}]
	return found.value, ok
}
