package web

import (
	"crypto/subtle"
	"net"
	"net/http"
	"path"
	"strings"
)

// policy lets the page load its own files and nothing else. Trusted types, of
// which it allows none, make the browser refuse to turn any text into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// guard lets through only reads by the page itself, and takes the token off their path.
func (s *Server) guard(next http.Handler) http.Handler {
	address := s.listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	// Any other name is a site that has pointed its DNS at loopback.
	isOwn := func(host string) bool {
		if !strings.Contains(host, ":") {
			host += ":80"
		}
		return host == address || host == "localhost:"+port
	}
	next = http.StripPrefix("/"+s.token, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		token, rest, hasRest := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch origin := r.Header.Get("Origin"); {
		case !isOwn(r.Host):
			http.Error(w, "farm ui answers only at "+address, http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "farm ui answers only its own page", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
			http.Error(w, "this address lacks the token: open the one that `farm ui` printed", http.StatusForbidden)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			header.Set("Allow", "GET, HEAD")
			http.Error(w, "farm ui only reads", http.StatusMethodNotAllowed)
		case !hasRest:
			http.Redirect(w, r, "/"+s.token+"/", http.StatusFound)
		case rest != "" && path.Clean("/"+rest) != "/"+rest:
			http.NotFound(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
