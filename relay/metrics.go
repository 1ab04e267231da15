package relay

import (
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"

	"creatura/ledger/id"
)

type metrics struct {
	registry         *prometheus.Registry
	servedRequests   *prometheus.CounterVec
	rejectedRequests prometheus.Counter
	// rejectionLogLimiter keeps unauthenticated peers from flooding the log. rejectedRequests counts every rejection.
	rejectionLogLimiter *rate.Limiter
}

func newMetrics(fleets map[id.Fleet]*fleet, clients *connRegistry, quotaBytes uint64) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	for _, fleet := range fleets {
		registerFleetGauges(factory, fleet, clients, quotaBytes)
	}
	servedOptions := prometheus.CounterOpts{Name: "creatura_hub_requests_total", Help: "Requests served."}
	rejectedOptions := prometheus.CounterOpts{Name: "creatura_hub_refusals_total", Help: "Requests rejected."}
	return &metrics{
		registry:            registry,
		servedRequests:      factory.NewCounterVec(servedOptions, []string{"fleet"}),
		rejectedRequests:    factory.NewCounter(rejectedOptions),
		rejectionLogLimiter: rate.NewLimiter(rate.Every(time.Second), 10),
	}
}

func registerFleetGauges(factory promauto.Factory, fleet *fleet, clients *connRegistry, quotaBytes uint64) {
	labels := prometheus.Labels{"fleet": fleet.id.String()}
	registerGauge := func(name, help string, getValue func() uint64) {
		options := prometheus.GaugeOpts{Name: "creatura_hub_" + name, Help: help, ConstLabels: labels}
		factory.NewGaugeFunc(options, func() float64 { return float64(getValue()) })
	}
	registerGauge("cells_online", "Cells that are reachable through the hub.", func() uint64 {
		return uint64(len(clients.getOnlineSet(fleet).cells))
	})
	registerGauge("entries", "Stored entries, excluding quarantined ones.", func() uint64 {
		return fleet.ledger.Summary().EntryCount
	})
	registerGauge(
		"ledger_bytes",
		"Bytes of stored entries.",
		func() uint64 { return fleet.ledger.Summary().TotalBytes },
	)
	registerGauge("file_bytes", "Used bytes of the file quota.", fleet.files.UsedBytes)
	registerGauge("ledger_quota_bytes", "Maximum bytes of stored entries.", func() uint64 { return quotaBytes })
}

// MonitoringHandler serves /healthz and /metrics.
func (h *Hub) MonitoringHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(h.metrics.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", h.serveHealthCheck)
	return mux
}

func (h *Hub) serveHealthCheck(w http.ResponseWriter, _ *http.Request) {
	for _, fleet := range h.fleets {
		if err := fleet.ledger.CheckWritable(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
	}
	fmt.Fprintln(w, "ok")
}
