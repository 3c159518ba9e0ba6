package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"syscall"
	"testing"
)

const failingWorker = "farm-fleet worker 2>&1"

func refusals(t *testing.T, address string) {
	l := newLab(t, freeAddress(t), oneFile, honestWork)
	l.write("plan.toml", oneTask)
	l.farm(2, runPlan).has("error", "the Temporal server at "+l.address+" cannot be used.*refused", "hint", "temporal server start-dev")
	match(t, l.exits(2, "m1", failingWorker), "the Temporal server at .* cannot be used")

	l.address, l.settings = address, "namespace = 'other'"
	l.farm(2, runPlan).has("error", `has no namespace "other"`)
	match(t, l.exits(2, "m1", failingWorker), `has no namespace "other"`)

	l.settings = ""
	l.farm(2, runPlan).has("error", `no worker serves the queue "`+l.queue, "hint", "farm-fleet worker")

	l.machine("m1")
	l.write("remote.git/hooks/pre-receive", "#!/bin/sh\necho only branches here; exit 1")
	l.farm(2, runPlan).has("error", "remote .*remote.git refused a push.*only branches here", "hint", "refs/farm/")
	match(t, l.exits(2, "m2", failingWorker), "refused a push.*only branches here")
	l.sh("rm $LAB/remote.git/hooks/pre-receive; mv $LAB/remote.git $LAB/away")
	l.farm(2, runPlan).has("error", "remote .*remote.git cannot be read")
	l.sh("mv $LAB/away $LAB/remote.git")
	l.farm(2, runPlan+" --mux tmux").has("error", "each machine chooses")
	match(t, l.exits(2, user, "mkdir $LAB/plain; cp -r src $LAB/plain; farm -C $LAB/plain "+runPlan+" 2>&1"), "has no commit")

	// The workers and the red line are the machine's.
	l.farm(3, runPlan+" --worker claude").has("tasks.0.reason", "machine m1 refuses it: claude cannot work headless")
	l.farm(3, runPlan+" --worker other").has("tasks.0.reason", `machine m1 refuses it: unknown worker "other"`)
	l.farm(3, runPlan+" --budget 1").has("tasks.0.reason", "machine m1 refuses it: the cost of worker sh cannot be known")
	if ran := l.read("ran"); ran != "" {
		t.Fatalf("a worker has run: %s", ran)
	}
	l.checkNoRefs()
	l.farm(0, runPlan+" --worker sh")
}

// resultsRefused has a remote that takes one task's result at the second try, and the other's never.
func resultsRefused(t *testing.T, address string) {
	l := newLab(t, address, oneFile, "[ $FARM_TASK = doomed ] || "+honestWork)
	l.write("plan.toml", oneTask+"[[task]]\nname = 'doomed'\ngoal = 'Look'\naccept = 'test -d src'\nread_only = true")
	l.write("remote.git/hooks/pre-receive", `#!/bin/bash
read -r old new ref
[[ $ref = *-result-* && $new != 0000000* ]] || exit 0
if git show -s $new^ | grep -q doomed || mkdir $LAB/refused-once; then echo disk full; exit 1; fi`)
	l.machine("m1")
	l.farm(4, runPlan).has("counts", `^{"passed":1,"worker_error":1}$`)
	l.farm(4, "wait doomed").has("reason", "given it up after 5 attempts; in the last, machine m1 gave up: .*refused a push.*disk full")
	match(t, l.sh("test -d $LAB/refused-once; grep -c fix $LAB/ran"), "^1\n$")
	l.checkNoRefs()
}

func lastMachineLeaves(t *testing.T, address string) {
	l := newLab(t, address, oneFile, "hold; "+honestWork)
	l.settings = quickDeath
	l.write("plan.toml", oneTask)
	first := l.machine("m1")
	l.farm(5, runPlan+" --detach")
	l.awaitHeld("fix")
	check(t, first.Process.Signal(syscall.SIGTERM))
	check(t, first.Wait())
	l.awaitWorkerGone("fix", "m1")
	l.farm(3, "wait plan").has("outcome", "needs_approval", "reason", "fix: no worker serves the queue.*farm-fleet worker")

	l.write("go", "")
	l.machine("m2")
	await(t, "the plan", func() bool { return l.farm(0, "status plan").get("tasks.0.state") == "passed" })
	l.farm(0, "wait plan").has("notes", "fix: retry ., on m2: machine m1 gave up: its worker was shut down")
}

// tlsAndKey puts a proxy that demands a client certificate and a key in front of the server, which knows neither.
func tlsAndKey(t *testing.T, address string) {
	var plainHTTP2 http.Protocols
	plainHTTP2.SetUnencryptedHTTP2(true)
	quiet := slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	proxy := guardedProxy(address, &http.Transport{Protocols: &plainHTTP2}, quiet)
	t.Cleanup(proxy.Close)
	own := proxy.TLS.Certificates[0] // It serves the client too.
	key, err := x509.MarshalPKCS8PrivateKey(own.PrivateKey)
	check(t, err)

	l := newLab(t, proxy.Listener.Addr().String(), oneFile, honestWork+`echo "[$QUEUE_KEY$TLS_KEY]" > $LAB/seen`)
	l.write("plan.toml", oneTask)
	l.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: own.Certificate[0]})))
	l.settings = "api_key_env = 'QUEUE_KEY'\ntls_ca_env = 'TLS_CERT'\ntls_cert_env = 'TLS_CERT'\ntls_key_env = 'TLS_KEY'"
	l.env = []string{"TLS_CERT=" + l.path("cert.pem"), "TLS_KEY=" + string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))}
	l.farm(2, runPlan).has("error", `api_key_env under \[fleet\] names \$QUEUE_KEY, which is not set`)
	l.env = append(l.env, "QUEUE_KEY=wrong")
	l.farm(2, runPlan).has("error", "cannot be used.*401")
	l.env = append(l.env, "QUEUE_KEY=right")
	l.machine("m1")
	l.farm(0, runPlan)
	match(t, l.read("seen"), `^\[\]`)
}

func guardedProxy(address string, transport http.RoundTripper, errors *log.Logger) *httptest.Server {
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	forward.Transport, forward.ErrorLog = transport, errors
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer right" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	proxy.EnableHTTP2, proxy.Config.ErrorLog, proxy.TLS = true, errors, &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	proxy.StartTLS()
	return proxy
}
