package metrics

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rogpeppe/go-internal/txtar"
	"pgregory.net/rapid"

	"evenkeel/model"
)

// endpoint serves a page in which <N> stands for a counter that has risen by N a second since the broker started.
type endpoint struct {
	page   string
	uptime time.Duration
	takes  time.Duration // a scrape, whose values are read at its end
	*Reader
}

var counter = regexp.MustCompile(`<([\d.e]+)>`)

func serve(page string) *endpoint {
	e := &endpoint{page: page, uptime: 1000 * time.Second}
	e.Reader = NewReader("http://user:secret@broker/metrics?token=secret", Options{
		Client: &http.Client{Transport: e}, Now: func() time.Time { return time.Unix(0, 0).Add(e.uptime) },
	})
	return e
}

func (e *endpoint) RoundTrip(*http.Request) (*http.Response, error) {
	e.uptime += e.takes
	page := counter.ReplaceAllStringFunc(e.page, func(found string) string {
		rate, _ := strconv.ParseFloat(strings.Trim(found, "<>"), 64)
		return fmt.Sprint(rate * e.uptime.Seconds())
	})
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(page))}, nil
}

// next reads the endpoint half a minute later.
func (e *endpoint) next(t testing.TB) *model.Activity {
	t.Helper()
	e.uptime += 30 * time.Second
	activity, err := e.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return activity
}

func rates(t testing.TB, page string) *model.Activity {
	t.Helper()
	e := serve(page)
	e.next(t)
	return e.next(t)
}

const (
	traffic = topicMetrics + "_bytesin_total 0\n" + topicMetrics + "_bytesout_total 0\n"
	idle    = handlerPool + "_requesthandleravgidle"
)

func TestEveryDialectGivesTheSameRates(t *testing.T) {
	dialects, err := txtar.ParseFile("testdata/dialects.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, dialect := range dialects.Files {
		want := model.TopicActivity{Name: "orders.v1", BytesInPerSec: 2000, BytesOutPerSec: 4000, MessagesPerSec: 20, RequestsPerSec: 10}
		if strings.HasPrefix(dialect.Name, "cp-helm") {
			want.Name = "orders_v1"
		}
		for _, page := range []string{string(dialect.Data), strings.ReplaceAll(string(dialect.Data), "\n", "\r\n")} {
			got := rates(t, page)
			if diff := cmp.Diff([]model.TopicActivity{want}, got.Topics, cmpopts.EquateApprox(1e-6, 0)); diff != "" {
				t.Errorf("%s: %s", dialect.Name, diff)
			}
			if busy := firstOf(got.HandlersBusy, got.ProcessCores); math.Abs(busy-0.25) > 1e-6 || math.Abs(got.BytesInPerSec-2000) > 1e-3 {
				t.Errorf("%s: %g busy, %g bytes in", dialect.Name, busy, got.BytesInPerSec)
			}
		}
	}
}

// firstOf is the first figure that is known, or -1.
func firstOf(figures ...*float64) float64 {
	for _, figure := range figures {
		if figure != nil {
			return *figure
		}
	}
	return -1
}

func TestAnEndpointThatIsNotUnderstoodIsToldWhatItLacks(t *testing.T) {
	for page, want := range map[string]string{
		"<html>Welcome</html>":                                 "lack BytesInPerSec and BytesOutPerSec",
		"kafka_type_BrokerTopicMetrics_name_BytesInPerSec 5":   "lack BytesInPerSec and BytesOutPerSec",
		topicMetrics + "_bytesin_total 5":                      "lack BytesOutPerSec",
		traffic + topicMetrics + `_bytesin_total{topic="a 5`:   "not in the Prometheus text format",
		strings.Repeat("x", 2<<20):                             "not in the Prometheus text format",
		strings.Replace(traffic, "total 0", "total <5000>", 1): "for the whole broker only",
	} {
		e := serve(page)
		_, _ = e.Read(t.Context())
		e.uptime += time.Minute
		if _, err := e.Read(t.Context()); err == nil || !strings.Contains(e.Problem(), want) || strings.Contains(e.Problem(), "secret") {
			t.Errorf("%.60q: %v", page, err)
		}
	}
}

func TestMetricsThatAreMissingBeforeAnyTrafficMayYetCome(t *testing.T) {
	for page, starting := range map[string]bool{
		"jvm_threads_current 20": true,
		traffic:                  true,
		traffic + topicMetrics + `_bytesin_total{topic="a"} 5`: false,
	} {
		e := serve(page)
		if _, _ = e.Read(t.Context()); e.Problem() == "" || strings.Contains(e.Problem(), "still starting") != starting {
			t.Errorf("%q: %s", page, e.Problem())
		}
	}
}

func TestHandlerLoad(t *testing.T) {
	for name, test := range map[string]struct {
		page string
		busy float64
	}{
		"absent":                          {"", -1},
		"only the mean since the start":   {idle + "_percent 0.9", -1},
		"a counter of nanoseconds":        {idle + "percent_total <0.4e9>", 0.6},
		"a ratio under a counter's name":  {idle + "percent_total 0.4", 0.6},
		"not a number":                    {idle + "percent_oneminuterate NaN", -1},
		"negative":                        {idle + "percent_oneminuterate -Inf", -1},
		"just above one, from skew":       {idle + "percent_total <1.02e9>", -0.02},
		"two pools, idle":                 {idle + "percent_oneminuterate 2", 0},
		"two pools, half busy":            {idle + "percent_total <1.5e9>", 0.5},
		"two pools, saturated just now":   {idle + "percent_oneminuterate 1\n" + idle + "_percent 1.8", 1},
		"the broker's own pool is better": {idle + "percent <0.7e9>\n" + handlerPool + "_brokerrequesthandleravgidlepercent <0.4e9>", 0.6},
	} {
		if got := firstOf(rates(t, traffic+test.page).HandlersBusy); math.Abs(got-test.busy) > 1e-6 {
			t.Errorf("%s: %g busy, want %g", name, got, test.busy)
		}
	}
}

func TestTwoPoolsAreRememberedOnceTheBrokerSaturates(t *testing.T) {
	e := serve(traffic + idle + "percent_oneminuterate 1.9")
	e.next(t)
	e.next(t)
	e.page = traffic + idle + "percent_oneminuterate 1.05"
	if got := *e.next(t).HandlersBusy; math.Abs(got-0.95) > 1e-6 {
		t.Errorf("%g busy", got)
	}
}

func TestASlowScrapeDoesNotSkewTheHandlers(t *testing.T) {
	e := serve(traffic + idle + "percent_count_total <0.9e9>\n" + idle + "_percent 0.9")
	e.next(t)
	e.takes = 4 * time.Second
	if got := *e.next(t).HandlersBusy; math.Abs(got-0.1) > 1e-6 {
		t.Errorf("%g busy", got)
	}
}

func TestProcessCPU(t *testing.T) {
	const seconds, separate = "process_cpu_seconds_total <0.5>\n", `jmx_exporter_build_info{name="jmx_prometheus_httpserver"} 1` + "\n"
	for page, want := range map[string]float64{
		seconds:            0.5,
		seconds + separate: -1,
		seconds + separate + "java_lang_OperatingSystem_ProcessCpuTime <2e9>": 2,
		"java_lang_OperatingSystem_ProcessCpuTime -1":                         -1,
		"process_cpu_seconds_total NaN":                                       -1,
	} {
		if got := firstOf(rates(t, traffic+page).ProcessCores); math.Abs(got-want) > 1e-6 {
			t.Errorf("%q: %g cores, want %g", page, got, want)
		}
	}
}

func TestCountersThatVanishOrRestartGiveNoSpikeAndNothingNegative(t *testing.T) {
	const rate = 1000.0
	total := strings.Replace(traffic, "total 0", "total <1000>", 1)
	rapid.Check(t, func(r *rapid.T) {
		e, count, whole := serve(""), 1e9, 0
		for _, event := range rapid.SliceOfN(rapid.SampledFrom([]string{"runs", "runs", "restarts", "vanishes", "is skipped"}), 2, 20).Draw(r, "events") {
			if count += 30 * rate; event == "restarts" || event == "vanishes" {
				count = rapid.Float64Range(1, 29*rate).Draw(r, "since")
			}
			e.page, whole = total+fmt.Sprintf("%s_bytesin_total{topic=\"a\"} %g", topicMetrics, count), whole+1
			switch event {
			case "vanishes", "is skipped":
				e.page, whole = total, 0
			case "restarts":
				whole = 1
			}
			if a := e.next(t); a != nil {
				got := append(a.Topics, model.TopicActivity{})[0].BytesInPerSec
				if got < 0 || got > 1.1*rate+1e-3 || whole >= 2 && got < rate-1e-3 {
					r.Fatalf("%g bytes a second after the counter %s", got, event)
				}
			}
		}
	})
}

func TestARestartedBrokerGivesNoRatesForOneInterval(t *testing.T) {
	e := serve(traffic + idle + "percent_total 9e12")
	e.next(t)
	e.page = traffic + idle + "percent_total <0.5e9>"
	if first, second := e.next(t), e.next(t); first != nil || *second.HandlersBusy != 0.5 {
		t.Errorf("%+v, then %+v", first, second)
	}
}

func TestScrapesTakeATwentiethOfTheBrokersTime(t *testing.T) {
	for takes, want := range map[time.Duration]time.Duration{100 * time.Millisecond: DefaultInterval, 2 * time.Second: 40 * time.Second, time.Minute: maxRest} {
		e := serve(traffic)
		e.takes = takes
		if e.next(t); e.Pause() != firstPause {
			t.Errorf("the first pause is %v", e.Pause())
		}
		for range warmScrapes {
			e.next(t)
		}
		if e.Pause() != want {
			t.Errorf("after scrapes of %v the pause is %v, want %v", takes, e.Pause(), want)
		}
	}
}
