package e2e

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"evenkeel/balancer/access"
	"evenkeel/internal/embedded"
	"evenkeel/internal/testbed"
)

var screenshots = flag.String("screenshots", "", "a folder to put pictures of the web page in")

// tab is the daemon's page in Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openPage(t *testing.T, d *daemon, dark bool) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(need(t, "chromium")), chromedp.WindowSize(1360, 900),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("force-dark-mode", dark),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(patience))
	ctx, giveUp := context.WithTimeout(context.Background(), 2*patience)
	t.Cleanup(giveUp)
	ctx, endBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(endBrowser)
	ctx, endTab := chromedp.NewContext(ctx)
	t.Cleanup(endTab)
	page := tab{t, ctx}
	page.do(chromedp.Navigate("http://" + d.address))
	return page
}

func (p tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	check(p.t, chromedp.Do(p.ctx, steps...))
}

// press works a button with the keyboard.
func (p tab) press(selector string) {
	p.t.Helper()
	p.do(chromedp.WaitVisible(chromedp.CSS(selector)), chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(kb.Enter))
}

func (p tab) number(expression string) int {
	return must(chromedp.Run(p.ctx, chromedp.Evaluate[int](expression)))
}

// see waits until a part of the page shows the text.
func (p tab) see(selector, want string) {
	p.t.Helper()
	var shown string
	for deadline := time.Now().Add(patience); !strings.Contains(shown, want); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("%s shows %q, not %q", selector, shown, want)
		}
		shown = must(chromedp.Run(p.ctx, chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q).innerText", selector))))
	}
}

func (p tab) picture(name string) {
	if *screenshots != "" {
		check(p.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), must(chromedp.Run(p.ctx, chromedp.FullScreenshot(100))), 0o644))
	}
}

func TestThePagePlansAppliesAndShowsProgress(t *testing.T) {
	t.Parallel()
	cluster := startEmbedded(t, embedded.Options{Model: unevenCluster(6, zones, "clicks", "orders", "payments", "audit")})
	d := serve(t, cluster, []string{"EVENKEEL_WAITS_JOIN=1h", "EVENKEEL_MOVES_THROTTLE=150MB/s"})
	d.sidecars(cluster.Running()...)
	d.await("it knows every load", knowsEveryLoad)
	page := openPage(t, d, false)
	page.see("#brokers", "zone-c")
	page.see("#topics", "payments")

	page.press("#make")
	page.see("#cost", "in object storage")
	page.picture("plan")
	page.press("#apply")
	page.see("#plan-refusal", "operator role")
	if cluster.Writes() != 0 {
		t.Error("the page has changed Kafka without a token")
	}

	page.do(chromedp.KeyEvent(must(access.ReadToken(filepath.Join(d.dataDir, "operator.token"))))) // the refusal has put the cursor in its field
	page.press("#apply")
	page.see("#run", "in flight")
	page.see("#history", "complete")
	page.see("#brokers .goals", "✓ disk")
	page.picture("balanced")
	if n := page.number("performance.getEntriesByType('resource').filter((r) => !r.name.startsWith(location.origin)).length"); n != 0 {
		t.Errorf("the page has made %d outside requests", n)
	}
}

func TestThePageMapsSixHundredBrokers(t *testing.T) {
	t.Parallel()
	described := unevenCluster(600, []string{"zone-a", "zone-b", "zone-c", "zone-d", "zone-e", "zone-f"}, "clicks", "orders", "payments")
	even := described.Topics[1:]
	for i := range even {
		for j := range even[i].Partitions {
			for k := range even[i].Partitions[j].Replicas {
				even[i].Partitions[j].Replicas[k] += 300
			}
		}
	}
	cluster := startEmbedded(t, embedded.Options{Model: described})
	page := openPage(t, serve(t, cluster, unaskedOff), true)
	page.see("#brokers", "of 600 brokers")
	if tiles, rows := page.number("document.querySelectorAll('.tiles i').length"), page.number("document.querySelectorAll('#brokers tbody tr').length"); tiles != 600 || rows > 20 {
		t.Errorf("the page has %d tiles and %d rows", tiles, rows)
	}
	page.picture("large")
	page.do(chromedp.SendKeys(chromedp.CSS("[name=filter]"), "417"))
	page.see("#brokers tbody", "417")
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	const markup = "<img src=x onerror=alert(1)><!channel>&\x1b[2J\n\u202e"
	var (
		mutex  sync.Mutex
		posted []string
	)
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		if posted = append(posted, string(must(io.ReadAll(r.Body)))); len(posted) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer hook.Close()
	cluster := startEmbedded(t, embedded.Options{Model: unevenCluster(6, []string{"a" + markup, "b", "c"}, "t"+markup)})
	d := serve(t, cluster, append([]string{"EVENKEEL_WEBHOOK_URL=" + hook.URL + "/secret-path", "EVENKEEL_MOVES_THROTTLE=1GB/s"}, unaskedOff...))
	d.run("topic", "replicas", "t"+markup, "2", "--wait")

	for _, command := range []string{"status", "plan", "history"} {
		out := d.run(command)
		if contains(t, out, `<img src=x onerror=alert(1)><!channel>&\x1b[2J\n\u202e`); strings.ContainsAny(out, "\x1b\u202e") {
			t.Errorf("%s passes control characters on", command)
		}
	}
	check(t, testbed.Await(t.Context(), cluster, patience, func() error {
		mutex.Lock()
		defer mutex.Unlock()
		if all := strings.Join(posted, "\n"); len(posted) < 2 || !strings.Contains(all, "is complete") {
			return fmt.Errorf("the webhook has had only %s", all)
		}
		return nil
	}))
	d.await("the run has ended", runHasEnded)
	mutex.Lock()
	all := strings.Join(posted, "\n")
	if contains(t, all, `\u0026lt;!channel\u0026gt;`); posted[0] != posted[1] || strings.Contains(all, `\u003c`) || strings.Contains(all, `\u001b`) {
		t.Errorf("a message was not posted again, or holds markup:\n%s", all)
	}
	mutex.Unlock()
	if log := d.logged(); strings.Contains(log, "secret-path") || strings.Contains(log, "\x1b") {
		t.Errorf("the log holds the webhook's address, or control characters:\n%s", log)
	}

	page := openPage(t, d, false)
	for _, part := range []string{"#brokers", "#topics", "#history"} {
		page.see(part, `<img src=x onerror=alert(1)><!channel>&\u001b[2J\u000a\u202e`)
	}
	if n := page.number("document.querySelectorAll('main img').length"); n != 0 {
		t.Errorf("names have become %d images", n)
	}
}
