package cli

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"farm/farm"
	"farm/internal/web"
)

type uiCmd struct {
	Port   int  `placeholder:"N" help:"Listen on this port of 127.0.0.1. Default: a free one."`
	NoOpen bool `help:"Only print the address, and start no browser."`
}

func (*uiCmd) Help() string { return example("farm ui", "farm ui --port 7777 --no-open") }

type address struct {
	URL string `json:"url"`
}

func (cmd *uiCmd) Run(c *console, project farm.Project) error {
	ctx, stop := signal.NotifyContext(c.ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	server, err := web.Listen(project, cmd.Port)
	if err != nil {
		return err
	}
	if err := show(c, address{server.URL()}, func(a address) string { return a.URL + "\n" }); err != nil {
		return err
	}
	if !c.json {
		fmt.Fprintln(os.Stderr, "farm: serving this project read-only, until Ctrl-C")
	}
	if !cmd.NoOpen {
		go openBrowser(server.URL())
	}
	return server.Serve(ctx)
}

func openBrowser(url string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	browser := exec.Command(cmp.Or(os.Getenv("BROWSER"), opener), url)
	browser.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is not meant for it.
	if err := browser.Run(); err != nil {
		fmt.Fprintf(os.Stderr, "farm: no browser was started (%s): open the address yourself\n", plain(err.Error()))
	}
}
