package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	health "google.golang.org/grpc/health/grpc_health_v1"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	oldreflection "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/status"

	"evenkeel/balancer/access"
	"evenkeel/model"
	v1 "evenkeel/proto/evenkeel/v1"
)

const maxRequestBytes = 1 << 20

// roles names who may use each route. A route that is not listed needs the operator role, so a new one starts closed.
var roles = map[string]access.Role{
	v1.BalancerService_GetStatus_FullMethodName:    access.Viewer,
	v1.BalancerService_CreatePlan_FullMethodName:   access.Viewer,
	v1.BalancerService_GetPlan_FullMethodName:      access.Viewer,
	v1.BalancerService_GetSnapshot_FullMethodName:  access.Viewer,
	v1.BalancerService_GetLoad_FullMethodName:      access.Viewer,
	v1.BalancerService_ListHistory_FullMethodName:  access.Viewer,
	v1.BalancerService_GetRun_FullMethodName:       access.Viewer,
	v1.BalancerService_CheckBrokers_FullMethodName: access.Viewer,

	v1.SidecarService_Report_FullMethodName: access.Sidecar,

	health.Health_Check_FullMethodName:                                 access.Viewer,
	health.Health_List_FullMethodName:                                  access.Viewer,
	health.Health_Watch_FullMethodName:                                 access.Viewer,
	reflection.ServerReflection_ServerReflectionInfo_FullMethodName:    access.Viewer,
	oldreflection.ServerReflection_ServerReflectionInfo_FullMethodName: access.Viewer,

	"/": access.Viewer, "/static/": access.Viewer, "/metrics": access.Viewer, "/healthz": access.Viewer, "/readyz": access.Viewer,
}

type callerKey struct{}

// callerOf names the caller of a request that the guard has admitted.
func callerOf(ctx context.Context) string { return ctx.Value(callerKey{}).(access.Caller).Name }

// guarded admits a request before a byte of its body is read. route is an RPC's full name, or a path.
func guarded(guard access.Guard, route string, next http.Handler) http.Handler {
	needs, listed := roles[route]
	if !listed {
		needs = access.Operator
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, denial := guard.Admit(r, needs)
		if denial != nil {
			deny(w, r, denial)
			return
		}
		switch route {
		case v1.SidecarService_Report_FullMethodName: // a stream without end, of messages that gRPC limits
		case v1.BalancerService_ApplyReassignment_FullMethodName:
			r.Body = http.MaxBytesReader(w, r.Body, model.MaxReassignmentBytes+maxRequestBytes)
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
	})
}

func deny(w http.ResponseWriter, r *http.Request, denial *access.Denial) {
	code := codes.Unauthenticated
	if denial.Known {
		code = codes.PermissionDenied
	}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set("Grpc-Status", strconv.Itoa(int(code)))
		w.Header().Set("Grpc-Message", url.PathEscape(denial.Reason))
		return
	}
	if !denial.Known && r.Method == http.MethodGet { // a browser then asks for the token, as a password
		w.Header().Set("WWW-Authenticate", `Basic realm="Evenkeel"`)
	}
	writeError(w, status.Error(code, denial.Reason))
}
