package estimate

// coreModel learns how many handlers a core keeps busy. That is under one where most of a broker's CPU goes on other
// threads, as with TLS. It is learnt for the whole cluster, so that equal brokers keep equal capacities.
type coreModel struct {
	busy, process float64
	seen          memory
}

func (m *coreModel) add(busy, process, cores, seconds float64) {
	const (
		hardPressed = 0.5  // of its cores; below that, a JVM's own chores distort the ratio
		serving     = 0.05 // of the process's CPU in the handlers; below that, it is starting up
	)
	if cores > 0 && process > hardPressed*cores && busy > serving*process {
		share := m.seen.admit(seconds, costMemory)
		approach(&m.busy, busy, share)
		approach(&m.process, process, share)
	}
}

func (m *coreModel) threadsPerCore() float64 {
	if m.seen < 6*baseEvidence {
		return 1
	}
	return min(1, m.busy/m.process)
}
