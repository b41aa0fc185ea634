package model

// Goal names something that is wanted of a cluster, and so the reason for a move.
type Goal string

// The goals. One that is named after a dimension covers both its limit and its balance.
const (
	GoalRepair        Goal = "repair" // no replica on a dead or leaving broker, or on a failed disk
	GoalReplication   Goal = "replication-factor"
	GoalRacks         Goal = "racks"
	GoalDemotion      Goal = "demotion"
	GoalDisk          Goal = "disk"
	GoalCPU           Goal = "cpu"
	GoalNetworkIn     Goal = "network-in"
	GoalNetworkOut    Goal = "network-out"
	GoalReplicas      Goal = "replicas"
	GoalLeaders       Goal = "leaders"
	GoalTopicReplicas Goal = "topic-replicas"
	GoalTopicLeaders  Goal = "topic-leaders"
	GoalLogDirs       Goal = "log-dirs"

	// GoalRequested is the reason for a move that an operator wrote out.
	GoalRequested Goal = "requested"
)

// Standing is how far a cluster is from one goal.
type Standing struct {
	Goal        Goal   `json:"goal"`
	Unknown     bool   `json:"unknown,omitempty"`     // there is no data to judge it by
	Idle        bool   `json:"idle,omitempty"`        // there is too little load for differences to count
	Misses      int    `json:"misses,omitempty"`      // the brokers, partitions or log dirs that fall short
	OverLimit   int    `json:"overLimit,omitempty"`   // those of them that are past a capacity limit
	Unavoidable int    `json:"unavoidable,omitempty"` // those of them that no placement can fix
	Obstacle    string `json:"obstacle,omitempty"`    // what is in the way
	Remedy      string `json:"remedy,omitempty"`      // what would help
}

// Met reports whether nothing is known to fall short of the goal.
func (s Standing) Met() bool { return s.Misses == 0 }

// BrokerLoad is a broker's load beside what is wanted of it.
type BrokerLoad struct {
	ID    BrokerID `json:"id"`
	Rack  string   `json:"rack,omitempty"`
	Load  Load     `json:"load"`
	Fair  Load     `json:"fair"`
	Low   Load     `json:"low"`   // Low to High counts as balanced
	High  Load     `json:"high"`  // zero where the dimension is not balanced
	Limit Load     `json:"limit"` // zero where there is none
}

// Assessment is a cluster judged against the goals, which are in order of priority.
type Assessment struct {
	Brokers []BrokerLoad `json:"brokers"`
	Goals   []Standing   `json:"goals"`
}
