package pairs

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// WorkerConfig is a [workers.NAME] table of the user's file.
type WorkerConfig struct {
	Command   []string         `toml:"command,omitempty" json:"command,omitempty"`
	BaseURL   string           `toml:"base_url,omitempty" json:"base_url,omitempty"`
	APIKeyEnv string           `toml:"api_key_env,omitempty" json:"api_key_env,omitempty"`
	Prices    map[string]Price `toml:"prices,omitempty" json:"prices,omitempty"` // by model
	Mux       []string         `toml:"mux,omitempty" json:"mux,omitempty"`
}

// Price is in US dollars per million tokens.
type Price struct {
	Input  float64 `toml:"input" json:"input"`
	Output float64 `toml:"output" json:"output"`
}

var placeholders = []string{"prompt", "brief", "model", "session"}

func (c *Config) readWorker(e entry) error {
	name := e.name()
	if !isName(name) {
		return e.refuse("not a name for a worker").
			WithHint("use letters, digits, - and _; the model goes into the pair, as in NAME:MODEL")
	}
	var w WorkerConfig
	err := e.read(fields{
		"command":     into(&w.Command, parseCommand),
		"base_url":    into(&w.BaseURL, parseBaseURL),
		"api_key_env": into(&w.APIKeyEnv, parseKeyVariable),
		"prices":      into(&w.Prices, parsePrices),
		"mux":         into(&w.Mux, parseMuxList),
	})
	switch {
	case err != nil:
		return err
	case name == builtin && w.Command != nil:
		return e.refuse("builtin is farm's own agent and takes no command").WithHint("give your command another name")
	case name != builtin && (w.BaseURL != "" || w.APIKeyEnv != ""):
		return e.refuse("only builtin takes base_url and api_key_env").WithHint("move them to [workers.builtin]")
	case w.Command == nil && !slices.Contains(knownWorkers(), name):
		return e.refuse("the worker has no command").
			WithHint(`add command = ["PROGRAM", "{prompt}"], or %s`, Suggest(name, drivenWorkers))
	case (Worker{CLI: name, Config: w}).mustBeSeen() && slices.Contains(w.Mux, headless):
		return e.refuse("mux lists %q, but %s", headless, redLine(name)).WithHint("list only visible muxes, or pair with pi or builtin")
	}
	c.Workers[name] = w
	return nil
}

func parseCommand(e entry) ([]string, error) {
	command, err := e.list()
	if err != nil {
		return nil, err
	}
	if len(command) == 0 || strings.TrimSpace(command[0]) == "" {
		return nil, e.refuse("names no program").WithHint(`write it as command = ["PROGRAM", "{prompt}"]`)
	}
	// Other braces are left alone: they may be a shell's ${NAME}, awk or JSON.
	braced := regexp.MustCompile(`(\$?)\{( *[\w-]+ *)\}`)
	for _, arg := range command {
		for _, found := range braced.FindAllStringSubmatch(arg, -1) {
			dollar, name := found[1], found[2]
			meant, edits := nearest(strings.TrimSpace(name), placeholders)
			if dollar == "" && name != meant && edits <= 2 {
				return nil, e.refuse("unknown placeholder {%s}", name).WithHint("did you mean {%s}?", meant)
			}
		}
	}
	return command, nil
}

// parseBaseURL never repeats the value, which may hold a password.
func parseBaseURL(e entry) (string, error) {
	written, err := e.text()
	if err != nil {
		return "", err
	}
	u, err := url.Parse(strings.TrimSpace(written))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return "", e.refuse("not an http or https address").WithHint(`write it as base_url = "http://localhost:11434/v1"`)
	}
	if u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return "", e.refuse("must hold no password, query or fragment").
			WithHint("put the key in an environment variable, and name that in api_key_env")
	}
	base := strings.TrimRight(u.String(), "/")
	if strings.HasSuffix(base, "/chat/completions") {
		return "", e.refuse("names one call, not the base of the API").WithHint("leave /chat/completions out")
	}
	return base, nil
}

// parseKeyVariable never repeats the value, which may be the key itself.
func parseKeyVariable(e entry) (string, error) {
	name, err := e.text()
	if err != nil {
		return "", err
	}
	// Keys such as gsk_... are valid names too, but no word of a name is that long.
	if !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(name) || regexp.MustCompile(`[A-Za-z0-9]{24}`).MatchString(name) {
		return "", e.refuse("must be the name of an environment variable, without $, and never the key itself").
			WithHint(`export MY_KEY=... in your shell and write api_key_env = "MY_KEY"; leave it out if the server needs no key`)
	}
	return name, nil
}

func parsePrices(e entry) (map[string]Price, error) {
	prices := map[string]Price{}
	err := e.each(func(model entry) error {
		// A missing half would count as free, and a budget would never be reached.
		if table, _ := model.value.(map[string]any); table["input"] == nil || table["output"] == nil {
			return model.refuse("a price needs both input and output").
				WithHint(`write it as "MODEL" = { input = 0.1, output = 0.4 }, with the model in quotes`)
		}
		var price Price
		err := model.read(fields{"input": into(&price.Input, parsePrice), "output": into(&price.Output, parsePrice)})
		prices[model.name()] = price
		return err
	})
	return prices, err
}

func parsePrice(e entry) (float64, error) {
	price, err := e.number()
	if err == nil && price < 0 {
		return 0, e.refuse("a price cannot be negative").WithHint("give US dollars per million tokens, or 0")
	}
	return price, err
}

func parseMuxList(e entry) ([]string, error) {
	muxes, err := e.list()
	if err != nil {
		return nil, err
	}
	if len(muxes) == 0 {
		return nil, e.refuse("the list is empty, so the worker could work nowhere").WithHint("name a mux, or leave the key out")
	}
	for _, mux := range muxes {
		if err := checkMux(e, mux); err != nil {
			return nil, err
		}
	}
	return muxes, nil
}
