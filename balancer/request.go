package balancer

import (
	"evenkeel/goals"
	"evenkeel/goals/search"
)

// PlanRequest asks for a dry run. The daemon supplies the request's Settings.
type PlanRequest struct {
	search.Request
	Tolerance *float64 // for every goal, in place of the configured ones
}

// With completes the request with the configured goals.
func (r PlanRequest) With(configured goals.Settings) search.Request {
	r.Settings = configured
	if r.Tolerance != nil {
		r.Settings.Tolerance, r.Settings.Tolerances = *r.Tolerance, nil
	}
	return r.Request
}
