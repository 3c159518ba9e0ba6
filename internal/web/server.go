// Package web serves `farm ui`: a page, and the JSON that it reads from farm's records. It writes nothing.
package web

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"farm/farm"
	"farm/internal/fault"
)

//go:embed static
var embedded embed.FS

// Server is the viewer of one project.
type Server struct {
	project  farm.Project
	listing  *farm.Listing
	listener net.Listener
	// token starts every path. A cookie would also go to every other port of this machine.
	token string
}

// Listen opens a port on loopback. Port 0 is any free one.
func Listen(project farm.Project, port int) (*Server, error) {
	if port < 0 || port > 65535 {
		return nil, fault.New("--port %d is no port", port).WithHint("use 1 to 65535, or leave it out for a free one")
	}
	listener, err := net.Listen("tcp4", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, fault.New("%v", err).WithHint("choose another --port, or leave it out for a free one")
	}
	return &Server{project: project, listing: project.Listing(), listener: listener, token: rand.Text()}, nil
}

// URL is the page's address, with its token.
func (s *Server) URL() string { return fmt.Sprintf("http://%s/%s/", s.listener.Addr(), s.token) }

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	// The history is read while the browser starts. The board reports a failure.
	go func() { _, _ = s.listing.Entries() }()
	server := &http.Server{Handler: s.guard(s.routes()), ReadHeaderTimeout: 10 * time.Second, DisableGeneralOptionsHandler: true}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) routes() http.Handler {
	static, _ := fs.Sub(embedded, "static") // The name is valid.
	routes := http.NewServeMux()
	routes.Handle("/", http.FileServerFS(static))
	routes.HandleFunc("/api/events", s.events)
	routes.Handle("/api/site", ofProject(s, s.site))
	routes.Handle("/api/board", ofProject(s, s.board))
	routes.Handle("/api/workers", ofProject(s, s.workers))
	routes.Handle("/api/forum", ofProject(s, s.forum))
	routes.Handle("/api/tasks/{task}", ofRun(s, inspect))
	routes.Handle("/api/tasks/{task}/timeline", ofRun(s, timeline))
	routes.Handle("/api/tasks/{task}/texts", ofRun(s, texts))
	routes.Handle("/api/tasks/{task}/graph", ofRun(s, graph))
	routes.Handle("/api/tasks/{task}/diff", ofRun(s, diff))
	routes.Handle("/api/tasks/{task}/log", ofRun(s, logPage))
	return routes
}

type site struct {
	Project string `json:"project"`
	// Languages has each language's own name, by its code.
	Languages map[string]string `json:"languages"`
}

func (s *Server) site(query) (site, error) {
	about := site{Project: filepath.Base(s.project.Root), Languages: map[string]string{}}
	files, _ := fs.Glob(embedded, "static/lang/*.json") // The pattern is valid.
	for _, file := range files {
		words, err := embedded.ReadFile(file)
		if err != nil {
			return about, err
		}
		about.Languages[strings.TrimSuffix(filepath.Base(file), ".json")] = gjson.GetBytes(words, "name").Str
	}
	return about, nil
}
