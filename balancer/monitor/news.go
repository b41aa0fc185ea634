package monitor

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"evenkeel/balancer"
	"evenkeel/balancer/store"
	"evenkeel/model/units"
)

// newsPerPost bounds the entries of the history in a message, and the alerts.
const newsPerPost = 40

// Source is where news comes from.
type Source interface {
	Status() *balancer.Status
	History(store.Query) ([]store.Event, error)
}

// news tells each thing that happens once.
type news struct {
	source  Source
	told    uint64   // the latest entry of the history that was told
	running []uint64 // the runs whose end is still to be told
	alerts  []string // the gist of those that were told and still hold
}

func newsFrom(source Source) *news {
	n := &news{source: source}
	if latest, _ := source.History(store.Query{Limit: 1}); len(latest) > 0 {
		n.told = latest[0].ID
	}
	if run := source.Status().Run; run != nil && run.Run.Result == "" {
		n.running = append(n.running, run.ID)
	}
	return n
}

// next gives the lines of a message, or none if nothing has happened.
func (n *news) next() []string {
	status := n.source.Status()
	lines := slices.Concat(n.newEntries(), n.endedRuns(), n.newAlerts(status))
	if len(lines) == 0 {
		return nil
	}
	heading := "Evenkeel"
	if status.Cluster != nil {
		heading += ", cluster " + status.Cluster.ID
	}
	return slices.Insert(lines, 0, heading)
}

func (n *news) newEntries() (lines []string) {
	events, _ := n.source.History(store.Query{Limit: newsPerPost}) // status alerts of a store that fails
	for _, event := range slices.Backward(events) {
		if event.ID <= n.told {
			continue
		}
		if skipped := event.ID - n.told - 1; skipped > 0 {
			lines = append(lines, "`evenkeel history` has "+units.Count(int(skipped), "earlier event"))
		}
		if n.told = event.ID; event.Run != nil {
			n.running = append(n.running, event.ID)
			event.Summary = fmt.Sprintf("run %d has started: %s", event.ID, event.Summary)
		}
		if event.By != "" {
			event.Summary += " (" + event.By + ")"
		}
		lines = append(lines, event.Summary)
	}
	return lines
}

func (n *news) endedRuns() (lines []string) {
	n.running = slices.DeleteFunc(n.running, func(id uint64) bool {
		found, _ := n.source.History(store.Query{Before: id + 1, Limit: 1})
		if len(found) == 0 || found[0].ID != id {
			return true
		}
		run := found[0].Run
		if run.Result != "" {
			lines = append(lines, fmt.Sprintf("run %d is %s: %s", id, run.Result, cmp.Or(run.Detail, run.Why)))
		}
		return run.Result != ""
	})
	return lines
}

// figures are left out of an alert's gist, so that one whose age or count goes up is not told again. Brokers' ids stay.
var figures = regexp.MustCompile(`(brokers? \d+(?:, \d+)*)|\d[\w.,]*`)

// newAlerts keeps what does not fit for the next message.
func (n *news) newAlerts(status *balancer.Status) (lines []string) {
	var holding []string
	for _, alert := range status.Alerts {
		gist := figures.ReplaceAllString(alert, "$1")
		if !slices.Contains(n.alerts, gist) {
			if len(lines) == newsPerPost {
				continue
			}
			lines = append(lines, "needs an operator: "+alert)
		}
		holding = append(holding, gist)
	}
	n.alerts = holding
	return lines
}
