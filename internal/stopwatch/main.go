// Stopwatch times every command, call and page of a built daemon, on an embedded cluster for each snapshot.
//
//	stopwatch BINARY SNAPSHOT...
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

func main() {
	if len(os.Args) < 3 {
		fmt.Fprintln(os.Stderr, "usage: stopwatch BINARY SNAPSHOT...")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(binary string, snapshots []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	var results sheet
	for _, snapshot := range snapshots {
		d, err := start(ctx, binary, snapshot)
		if err != nil {
			return err
		}
		measure(d, &results)
		if d.close(); d.err != nil {
			return d.err
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range results {
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

// sheet has a row for each measure: its name, and then a figure for each cluster.
type sheet [][]string

func (s *sheet) add(name, figure string) {
	i := slices.IndexFunc(*s, func(row []string) bool { return row[0] == name })
	if i < 0 {
		i, *s = len(*s), append(*s, []string{name})
	}
	(*s)[i] = append((*s)[i], figure)
}

// time adds the median of up to five tries, or of fewer where they are slow.
func (s *sheet) time(name string, try func()) {
	var took []time.Duration
	for began := time.Now(); len(took) < 5 && time.Since(began) < 5*time.Second; {
		took = append(took, timed(try))
	}
	slices.Sort(took)
	s.add(name, written(took[(len(took)-1)/2]))
}

func (s *sheet) once(name string, try func()) { s.add(name, written(timed(try))) }

func timed(try func()) time.Duration {
	began := time.Now()
	try()
	return time.Since(began)
}

func written(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.0f ms", max(1, 1000*d.Seconds()))
	}
	return fmt.Sprintf("%.1f s", d.Seconds())
}
