package agent

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const maxResponseBytes = 16 << 20

// endpoint is the HTTP client under go-openai. It turns every answer that is
// not a completion into a requestFailure, because the library's own errors drop
// Retry-After and miss an error that comes with status 200.
type endpoint struct {
	client http.Client
}

func newEndpoint(socket string) *endpoint {
	if socket == "" {
		return &endpoint{}
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	return &endpoint{client: http.Client{Transport: &http.Transport{DialContext: dial}}}
}

func (e *endpoint) Do(request *http.Request) (*http.Response, error) {
	response, err := e.client.Do(request)
	if err != nil {
		return nil, connectionFailure(err)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1))
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return nil, connectionFailure(err)
	}
	if len(body) > maxResponseBytes {
		return nil, fmt.Errorf("the server's answer is larger than %d MiB", maxResponseBytes>>20)
	}
	if response.StatusCode != http.StatusOK || !gjson.GetBytes(body, "choices.0.message").IsObject() {
		return nil, serverFailure(response, string(body))
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// requestFailure is a request that brought no completion.
type requestFailure struct {
	message    string
	transient  bool   // the same request may succeed later
	overflow   bool   // a shorter request may succeed
	retryAfter string // the header, if any
}

func (f *requestFailure) Error() string { return f.message }

func connectionFailure(err error) *requestFailure {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return &requestFailure{message: "connection error: " + err.Error(), transient: !untrusted}
}

func serverFailure(response *http.Response, body string) *requestFailure {
	status := response.StatusCode
	cause := cmp.Or(gjson.Get(body, "error.message").Str, gjson.Get(body, "error").Str, body, http.StatusText(status))
	if status == http.StatusOK {
		// Gateways send 200 before they know the result, and the real status in the body.
		status = cmp.Or(int(gjson.Get(body, "error.code").Int()), status)
		cause = "the answer holds no completion: " + cause
	}
	if status == http.StatusNotFound {
		// A server's own 404 rarely says what it did not find.
		cause += fmt.Sprintf(" (check the model's name and base_url; the request went to %s)", response.Request.URL.Redacted())
	}
	busy := status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
	return &requestFailure{
		message:    fmt.Sprintf("%d: %s", status, cause),
		transient:  busy && !strings.Contains(body, "insufficient_quota"),
		overflow:   status == http.StatusRequestEntityTooLarge || (status == http.StatusBadRequest && mentionsOverflow(body)),
		retryAfter: response.Header.Get("Retry-After"),
	}
}

// mentionsOverflow goes by wording, as servers share no code for a full context.
func mentionsOverflow(body string) bool {
	body = strings.ToLower(body)
	phrases := []string{"context_length", "context length", "context size", "context window", "prompt is too long", "token limit"}
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(body, phrase) })
}

// delay is the wait that the server asked for, or else backOff.
func (f *requestFailure) delay(backOff time.Duration) time.Duration {
	if seconds, err := strconv.ParseUint(f.retryAfter, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(f.retryAfter); err == nil {
		return max(time.Until(date), 0)
	}
	return backOff
}
