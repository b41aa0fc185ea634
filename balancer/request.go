package balancer

import (
	"evenkeel/goals"
	"evenkeel/goals/search"
)

// With completes the request with the configured goals.
func (r PlanRequest) With(configured goals.Settings) search.Request {
	r.Settings = configured
	if r.Tolerance != nil {
		r.Settings.Tolerance, r.Settings.Tolerances = *r.Tolerance, nil
	}
	return r.Request
}
