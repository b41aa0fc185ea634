package estimate

import (
	"strings"

	"evenkeel/model"
)

// topicNames matches the names in metrics with the cluster's topics.
type topicNames struct {
	cluster *model.Cluster
	folded  map[string]string // empty for a form that several topics have
}

// match takes the exact name if there is such a topic, and otherwise the one topic that an exporter would spell so.
func (n *topicNames) match(topics []model.TopicActivity) map[string]model.TopicActivity {
	matched := make(map[string]model.TopicActivity, len(topics))
	for _, t := range topics {
		if n.cluster.Topic(t.Name) != nil {
			matched[t.Name] = t
		} else if name := n.unfold(t.Name); name != "" && matched[name].Name == "" {
			matched[name] = t
		}
	}
	return matched
}

func (n *topicNames) unfold(name string) string {
	if n.folded == nil {
		n.folded = map[string]string{}
		for _, t := range n.cluster.Topics {
			if _, taken := n.folded[fold(t.Name)]; taken {
				n.folded[fold(t.Name)] = ""
			} else {
				n.folded[fold(t.Name)] = t.Name
			}
		}
	}
	return n.folded[fold(name)]
}

// fold drops what exporters change in a name: its case, and which separators it has and how many.
func fold(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '.' || r == '_' || r == '-' }), "_")
}
