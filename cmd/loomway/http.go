package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/loomway/loomway/controller/api/transport"
	"github.com/loomway/loomway/te/ted"
)

// wireHTTP serves health and metrics, if the configuration gives an address.
func (p *program) wireHTTP(topology *ted.DB) error {
	if p.config.Http == "" {
		return nil
	}
	listener, err := transport.Listen(p.config.Http, p.security)
	if err != nil {
		return err
	}
	p.opened = append(p.opened, listener)
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), sourceMetrics{topology})

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	// A source that is down is told of, but intents are taken all the same.
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, "ok")
		for _, s := range topology.Sources() {
			if !s.Synced {
				fmt.Fprintln(w, strings.TrimSuffix(fmt.Sprintf("%s source %s is not synchronised: %s", s.Protocol, s.Name, s.Problem), ": "))
			}
		}
	})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	p.parts = append(p.parts, func(ctx context.Context) (err error) {
		defer context.AfterFunc(ctx, func() { _ = server.Close() })()
		if p.security.Cert != "" {
			err = server.ServeTLS(listener, p.security.Cert, p.security.Key)
		} else {
			err = server.Serve(listener)
		}
		if ctx.Err() != nil {
			return nil
		}
		return err
	})
	return nil
}

type sourceMetrics struct{ topology *ted.DB }

var sourceSynced = prometheus.NewDesc("loomway_source_synced", "Whether a BGP-LS peer or gNMI target is synchronised.", []string{"protocol", "source"}, nil)

func (sourceMetrics) Describe(out chan<- *prometheus.Desc) { out <- sourceSynced }

func (m sourceMetrics) Collect(out chan<- prometheus.Metric) {
	for _, source := range m.topology.Sources() {
		value := 0.0
		if source.Synced {
			value = 1
		}
		out <- prometheus.MustNewConstMetric(sourceSynced, prometheus.GaugeValue, value, source.Protocol, source.Name)
	}
}
