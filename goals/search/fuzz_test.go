package search_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"evenkeel/goals"
	"evenkeel/goals/search"
	"evenkeel/model"
)

const everyField = `{"version":1,"unknown":["cpu"],"periods":["day"],"brokers":[
{"id":1,"rack":"a","capacity":{"diskBytes":1e3,"cpu":8,"bytesInPerSec":90,"bytesOutPerSec":90},"otherDiskBytes":9,"base":{"cpu":1},
 "dirs":[{"path":"/a","diskBytes":500,"otherBytes":9},{"path":"/b","diskBytes":500,"failed":false}]},
{"id":2,"rack":"b","demoted":true,"capacity":{"diskBytes":2e3},"dirs":[{"path":"/a","cordoned":false}]},
{"id":3,"rack":"b","dead":true,"capacity":{}},{"id":4,"rack":"c","startsAtTieredOffset":true,"capacity":{"cpu":4}},{"id":5,"removing":true,"capacity":{}}],
"topics":[{"name":"a","tiered":true,"minInsyncReplicas":2,"partitions":[
 {"id":0,"replicas":[1,2,3],"localBytes":300,"tailBytes":5,"bytesInPerSec":10,"bytesOutPerSec":30,"leaderCpu":1,"peaks":[{"bytesInPerSec":20}]},
 {"id":1,"replicas":[2,1],"localBytes":400,"state":{"leader":1,"isr":[1,5],"adding":[2],"removing":[5],"copies":[{"broker":1,"dir":"/a","bytes":400}]}}]},
{"name":"b","partitions":[{"id":0,"replicas":[5,1],"localBytes":100,"state":{"leader":5,"isr":[5],"failed":[1],"copies":[{"broker":1,"dir":"/b","bytes":7,"future":true}]}},
 {"id":1,"replicas":[1],"localBytes":200,"bytesInPerSec":40,"state":{"leader":1,"isr":[1],"copies":[{"broker":1,"dir":"/a","bytes":200}]}},{"id":2,"replicas":[1,4],"localBytes":1}]}]}`

// The edits replace values in a sound snapshot, since few changes of its bytes would leave one.
func FuzzAnySnapshotIsJudgedAndPlanned(f *testing.F) {
	if _, err := model.ParseSnapshot([]byte(everyField)); err != nil {
		f.Fatal(err)
	}
	f.Add(everyField, []byte{})
	f.Add(everyField, []byte{3, 0, 9, 5, 40, 6, 77, 1})
	f.Fuzz(func(t *testing.T, snapshot string, edits []byte) {
		var tree any
		if json.Unmarshal([]byte(snapshot), &tree) != nil {
			return
		}
		for places := placesIn(tree); len(edits) >= 2 && len(places) > 0; edits = edits[2:] {
			places[int(edits[0])%len(places)](int(edits[1]))
		}
		data, _ := json.Marshal(tree)
		c, err := model.ParseSnapshot(data)
		if err != nil {
			return
		}
		if _, err := json.Marshal(goals.Assess(c, goals.Default())); err != nil {
			t.Fatalf("the assessment: %v\n%s", err, data)
		}
		plan, err := search.Plan(t.Context(), c, search.Request{Settings: goals.Default()})
		if err != nil {
			t.Fatalf("%v\n%s", err, data)
		}
		if _, err := json.Marshal(plan); err != nil {
			t.Fatalf("the plan: %v\n%s", err, data)
		}
		if v := c.CheckPlan(plan.Moves, goals.Default().Limits); v != nil {
			t.Fatalf("%v\n%s", v, data)
		}
	})
}

// placesIn gives an editor for each value in decoded JSON.
func placesIn(tree any) (places []func(choice int)) {
	switch node := tree.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(node)) {
			places = append(append(places, func(choice int) { node[key] = another(node[key], choice) }), placesIn(node[key])...)
		}
	case []any:
		for i := range node {
			places = append(append(places, func(choice int) { node[i] = another(node[i], choice) }), placesIn(node[i])...)
		}
	}
	return places
}

// another gives a value of the same type.
func another(value any, choice int) any {
	switch value := value.(type) {
	case float64:
		return []float64{0, 1, 2, 3, 4, 5, -1, 1e21, 5e-324, 1e-9, 1e9, 1<<31 - 1}[choice%12]
	case string:
		return []string{"", "a", "b", "/a", "/b", "disk"}[choice%6]
	case bool:
		return !value
	}
	return nil
}
