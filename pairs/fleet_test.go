package pairs

import (
	"strings"
	"testing"
	"time"
)

const leastFleet = "[fleet]\naddress = 'localhost:7233'\nremote = '/srv/trees.git'\n"

func TestFleet(t *testing.T) {
	wantEqual(t, mustLoad(t, leastFleet, "").Fleet,
		Fleet{Address: "localhost:7233", Remote: "/srv/trees.git", Namespace: "default", Queue: "farm", HeartbeatTimeout: 30 * time.Second})
	wantEqual(t, mustLoad(t, leastFleet+"api_key_env = 'MY_KEY'\ntls = false", "").Fleet.TLS, true)
}

func TestFleetRefusals(t *testing.T) {
	for config, said := range map[string]string{
		"[fleet]\naddress = 'localhost:7233'":                               "needs both address and remote",
		strings.Replace(leastFleet, ":7233", "", 1):                         "host and port",
		strings.Replace(leastFleet, "localhost", "https://localhost", 1):    "host and port",
		strings.Replace(leastFleet, "/srv/trees.git", "origin", 1):          "not the name of a remote",
		leastFleet + "tls_cert_env = 'CERT'":                                "needs both tls_cert_env and tls_key_env",
		leastFleet + "tls = 'yes'":                                          "true or false",
		leastFleet + "queue = ''":                                           "is empty",
		leastFleet + "heartbeat_timeout = '10ms'":                           "below a second",
		leastFleet + "api_key_env = 'eyJhbGciOiJSUzI1NiIsInR5cCI6IkpXVCJ9'": "never the key itself",
	} {
		_, err := load(t, config, "")
		wantRefusal(t, err, said)
	}
}
