package api

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	protobuf "google.golang.org/protobuf/proto"
)

// JSON writes a message as the HTTP API and `--output json` do: every field by its camel-case name, zeros included.
var JSON = protojson.MarshalOptions{EmitDefaultValues: true}

// jsonMethod serves a unary RPC as JSON.
func (s *service) jsonMethod(method grpc.MethodDesc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		response, err := method.Handler(s, r.Context(), func(request any) error {
			body, err := io.ReadAll(r.Body)
			if err == nil && len(bytes.TrimSpace(body)) > 0 {
				err = protojson.Unmarshal(body, request.(protobuf.Message))
			}
			if err != nil {
				return status.Error(codes.InvalidArgument, err.Error())
			}
			return nil
		}, nil)
		var body []byte
		if err == nil {
			body, err = JSON.Marshal(response.(protobuf.Message))
		}
		if err != nil {
			writeError(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body) // nobody is left to tell
	}
}

// jsonSnapshot serves the one streaming RPC as a plain document.
func (s *service) jsonSnapshot(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if err := s.sendSnapshot(r.Context(), w); err != nil {
		writeError(w, err)
	}
}

var httpStatuses = map[codes.Code]int{
	codes.InvalidArgument:    http.StatusBadRequest,
	codes.Unauthenticated:    http.StatusUnauthorized,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.NotFound:           http.StatusNotFound,
	codes.FailedPrecondition: http.StatusConflict,
	codes.ResourceExhausted:  http.StatusTooManyRequests,
}

func writeError(w http.ResponseWriter, err error) {
	failed := status.Convert(err)
	code, known := httpStatuses[failed.Code()]
	if !known {
		code = http.StatusInternalServerError
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}{failed.Code().String(), failed.Message()})
}
