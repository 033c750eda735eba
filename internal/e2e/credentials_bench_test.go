package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkCredentials has the same curl ask the same server, under a name that is read and one that is not, in turn.
func BenchmarkCredentials(b *testing.B) {
	const size = 1 << 30
	site := newSite(b, http.NewServeMux())
	site.HandleFunc("/large", func(w http.ResponseWriter, _ *http.Request) {
		chunk := []byte(strings.Repeat(readFile(b, "/usr/bin/bash"), 2)[:1<<20])
		w.Header().Set("Content-Length", strconv.Itoa(size))
		for range size / len(chunk) {
			_, _ = w.Write(chunk)
		}
	})
	s := site.serve(credentialTable("defaults") + `allow = ["GET /*"]`)
	s.put("site.pem", readFile(b, site.dir+"/site.pem"))
	s.ssh("mia", "shop", "cat $NODE_EXTRA_CA_CERTS >>site.pem").ok()
	s.hold("ada", "shop") // so that berth must find out who sends
	for _, protocol := range []string{"http1.1", "http2"} {
		for _, c := range []struct {
			name, script string
			rounds       int
		}{
			{"kept", "get HOST/[1-1000]", 7}, {"new", "for i in {1..30}; do get HOST; done", 7}, {"1GiB", "get HOST/large", 3},
		} {
			middle := func(host string) func() time.Duration {
				return func() time.Duration {
					get := `get() { curl -fsS --cacert site.pem --capath /none --` + protocol + ` -o /dev/null -w '%{time_total}-%{time_namelookup}\n' -H "Authorization: Bearer $TOKEN" "$1"; }; `
					var times []time.Duration
					for seconds := range strings.FieldsSeq(s.ssh("mia", "shop", get+strings.ReplaceAll(c.script, "HOST", "https://"+host)).ok()) {
						var total, lookup float64 // curl polls its resolver, at a pace that would hide the rest
						_, err := fmt.Sscanf(seconds, "%f-%f", &total, &lookup)
						must(b, err)
						times = append(times, time.Duration((total-lookup)*float64(time.Second)))
					}
					return median(times)
				}
			}
			var read, unread []time.Duration
			for range c.rounds {
				read, unread = append(read, middle("www.example.com")()), append(unread, middle("other.example.org")())
			}
			b.Logf("%s, %s: %v unread, %v read", protocol, c.name, median(unread), median(read))
			b.ReportMetric(float64(median(read))/float64(median(unread)), protocol+"-"+c.name+"-ratio")
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(procNumber(s.daemon.cmd.Process.Pid, "status", "VmHWM:")/1024, "daemon-peak-MiB")
}
