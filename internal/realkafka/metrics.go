package realkafka

import (
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"

	"evenkeel/model"
)

// serveMetrics puts all exporters behind one address, since no URL template could name their ports.
func (c *Cluster) serveMetrics() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /{id}/metrics", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			id, _ := strconv.Atoi(r.In.PathValue("id")) // no node has an address under a bad id
			r.Out.URL = &url.URL{Scheme: "http", Host: c.node(model.BrokerID(id)).metricsPort.Addr, Path: "/metrics"}
		},
		Transport: &http.Transport{DisableKeepAlives: true},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	})
	c.proxy.Addr, c.proxy.Handler = listener.Addr().String(), mux
	go c.proxy.Serve(listener) //nolint:errcheck // it ends at Close
	return nil
}

// MetricsTemplate is the URL of every broker's metrics, with {id} for the broker.
func (c *Cluster) MetricsTemplate() string { return "http://" + c.proxy.Addr + "/{id}/metrics" }

// HTTPClient reaches the metrics.
func (c *Cluster) HTTPClient() *http.Client { return http.DefaultClient }
