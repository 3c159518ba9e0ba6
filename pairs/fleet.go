package pairs

import (
	"net"
	"path/filepath"
	"strings"
	"time"

	"farm/internal/fault"
	"farm/internal/git"
)

// Fleet says how this machine reaches the others: a Temporal server for tasks, and a git remote for trees.
type Fleet struct {
	Address, Namespace, Queue string
	Remote                    git.URL
	// HeartbeatTimeout is the silence after which a machine counts as dead.
	HeartbeatTimeout time.Duration

	TLS bool
	// These name environment variables.
	APIKeyEnv, CAEnv, CertEnv, KeyEnv string
}

// LoadFleet returns the user's [fleet], which has to be there.
func LoadFleet() (Fleet, error) {
	c := Config{Workers: map[string]WorkerConfig{}, Gates: map[string]Gate{}}
	err := readTOML(UserFile(), c.readUser)
	if err == nil && c.Fleet.Address == "" {
		err = fault.New("no fleet is configured").WithHint("add this to %s:\n[fleet]\n%s", UserFile(), fleetExample)
	}
	return c.Fleet, err
}

const fleetExample = "address = \"localhost:7233\"\nremote = \"git@example.com:team/trees.git\""

func parseFleet(e entry) (Fleet, error) {
	f := Fleet{Namespace: "default", Queue: "farm", HeartbeatTimeout: 30 * time.Second}
	err := e.read(fields{
		"address":           into(&f.Address, parseAddress),
		"remote":            into(&f.Remote, parseRemote),
		"namespace":         into(&f.Namespace, parseFleetName),
		"queue":             into(&f.Queue, parseFleetName),
		"heartbeat_timeout": into(&f.HeartbeatTimeout, parseDuration),
		"tls":               into(&f.TLS, entry.flag),
		"api_key_env":       into(&f.APIKeyEnv, parseKeyVariable),
		"tls_ca_env":        into(&f.CAEnv, parseKeyVariable),
		"tls_cert_env":      into(&f.CertEnv, parseKeyVariable),
		"tls_key_env":       into(&f.KeyEnv, parseKeyVariable),
	})
	switch {
	case err != nil:
	case f.Address == "" || f.Remote == "":
		err = e.refuse("needs both address and remote").WithHint("write them as:\n%s", fleetExample)
	case (f.CertEnv == "") != (f.KeyEnv == ""):
		err = e.refuse("a client certificate needs both tls_cert_env and tls_key_env").WithHint("add the other one")
	case f.HeartbeatTimeout < time.Second:
		err = e.refuse("heartbeat_timeout is below a second").WithHint("leave it out for 30s")
	}
	f.TLS = f.TLS || f.APIKeyEnv+f.CAEnv+f.CertEnv != "" // No key goes out in the clear.
	return f, err
}

func parseAddress(e entry) (string, error) {
	address, err := e.text()
	if err != nil {
		return "", err
	}
	if host, port, err := net.SplitHostPort(address); err != nil || host == "" || port == "" || strings.ContainsAny(address, "/@ ") {
		return "", e.refuse("must be the Temporal server's host and port").WithHint(`write it as "localhost:7233"; for TLS, add tls = true`)
	}
	return address, nil
}

// parseRemote never repeats the value, which may hold a password.
func parseRemote(e entry) (git.URL, error) {
	remote, err := e.text()
	if err == nil && !filepath.IsAbs(remote) && !strings.Contains(remote, ":") {
		err = e.refuse("must be a git URL or an absolute path, and not the name of a remote").WithHint("give what `git remote get-url NAME` prints")
	}
	return git.URL(remote), err
}

func parseFleetName(e entry) (string, error) {
	name, err := e.text()
	if err == nil && strings.TrimSpace(name) == "" {
		err = e.refuse("is empty").WithHint("leave it out for the default")
	}
	return name, err
}
