// Package fleet is farm's queue of tasks for other machines, on Temporal. A trip
// is a workflow with one activity, and Temporal does the queueing, the heartbeats and the retries.
package fleet

import (
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"os"
	"strings"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"farm/farm"
	"farm/internal/fault"
	"farm/pairs"
)

type queue struct {
	client   client.Client
	settings pairs.Fleet
}

// Connect returns the queue that settings name. It does not call the server yet.
func Connect(settings pairs.Fleet) (farm.Queue, error) {
	// farm reports each failure in its own words, and a supervisor's stderr is for crashes.
	options := client.Options{HostPort: settings.Address, Namespace: settings.Namespace, Logger: log.NewStructuredLogger(slog.New(slog.DiscardHandler))}
	var err error
	if settings.TLS {
		if options.ConnectionOptions.TLS, err = tlsConfig(settings); err != nil {
			return nil, err
		}
	}
	if settings.APIKeyEnv != "" {
		key, err := variable("api_key_env", settings.APIKeyEnv)
		if err != nil {
			return nil, err
		}
		options.Credentials = client.NewAPIKeyStaticCredentials(key)
	}
	lazy, err := client.NewLazyClient(options)
	return &queue{client: lazy, settings: settings}, err
}

func (q *queue) Close() { q.client.Close() }

func tlsConfig(settings pairs.Fleet) (*tls.Config, error) {
	config := &tls.Config{}
	if settings.CAEnv != "" {
		authority, err := pemIn("tls_ca_env", settings.CAEnv)
		if err != nil {
			return nil, err
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authority) {
			return nil, fault.New("$%s holds no certificate", settings.CAEnv).WithHint(pemHint)
		}
	}
	if settings.CertEnv == "" {
		return config, nil
	}
	certificate, err := pemIn("tls_cert_env", settings.CertEnv)
	if err != nil {
		return nil, err
	}
	key, err := pemIn("tls_key_env", settings.KeyEnv)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, fault.New("$%s and $%s are no certificate with its key: %v", settings.CertEnv, settings.KeyEnv, err).WithHint(pemHint)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

const pemHint = "set each TLS variable to PEM text, or to the absolute path of a PEM file"

func variable(setting, name string) (string, error) {
	value := strings.TrimSpace(os.Getenv(name))
	if value == "" {
		return "", fault.New("%s under [fleet] names $%s, which is not set", setting, name).WithHint("export it, or take the line out of %s", pairs.UserFile())
	}
	return value, nil
}

// pemIn never repeats the variable's value, which may be a key.
func pemIn(setting, name string) ([]byte, error) {
	value, err := variable(setting, name)
	if err != nil || strings.Contains(value, "-----BEGIN") {
		return []byte(value), err
	}
	content, err := os.ReadFile(value)
	if err != nil {
		return nil, fault.New("$%s holds neither PEM text nor the path of a file that can be read", name).WithHint(pemHint)
	}
	return content, nil
}
