package pairs

import (
	"slices"
	"strings"

	"farm/internal/fault"
	"farm/internal/text"
)

// Rule is one pair.
type Rule struct {
	Orchestrator string   `json:"orchestrator"` // "host:model", "host:*", "host" or "*"
	Workers      []string `json:"workers"`
	Source       string   `json:"source"` // a file, or "built-in"
}

// ruleSet collects the rules of one file.
type ruleSet struct {
	rules   []Rule
	workers map[Host][]string // by pattern
}

func newRuleSet() *ruleSet { return &ruleSet{workers: map[Host][]string{}} }

// add checks the form of a pair. Whether its workers can run is left to
// Config.Worker, so that one unusable pair does not stop the others.
func (s *ruleSet) add(orchestrator string, specs []string, source string) *fault.Error {
	orchestrator, problem := parseOrchestrator(orchestrator)
	if problem != nil {
		return problem
	}
	if len(specs) == 0 || len(specs) > maxRounds+1 {
		return fault.New("the pair has %d workers", len(specs)).
			WithHint("name from 1 to %d, since a run has at most that many turns", maxRounds+1)
	}
	rule := Rule{Orchestrator: orchestrator, Source: source}
	for _, spec := range specs {
		cli, model, problem := splitWorker(spec)
		if problem != nil {
			return problem
		}
		rule.Workers = append(rule.Workers, joinSpec(cli, model))
	}
	if earlier, ok := s.workers[rule.pattern()]; ok {
		if slices.Equal(earlier, rule.Workers) {
			return nil
		}
		return fault.New("%s is already paired with %s", orchestrator, strings.Join(earlier, ", ")).
			WithHint("keep one of the two pairs")
	}
	s.workers[rule.pattern()] = rule.Workers
	s.rules = append(s.rules, rule)
	return nil
}

func parseOrchestrator(written string) (string, *fault.Error) {
	name, model, ok := splitSpec(written)
	if name == wildcard && (model == "" || model == wildcard) {
		return wildcard, nil
	}
	if !ok || (model != wildcard && strings.Contains(model, wildcard)) {
		return "", fault.New("%s is not an orchestrator", quote(written)).
			WithHint("write host:model, host:* or *; a * stands for a whole name")
	}
	return joinSpec(strings.ToLower(name), model), nil
}

// pattern is the host that the rule matches, with no model if any will do.
func (r Rule) pattern() Host {
	name, model, _ := strings.Cut(strings.ToLower(r.Orchestrator), ":")
	return Host{Name: name, Model: strings.TrimSuffix(model, wildcard)}
}

// Match finds the pair of a host: the exact one, else "host:*", else "*".
func (c Config) Match(h Host) (Rule, error) {
	ofHost := slices.DeleteFunc(slices.Clone(c.Rules), func(r Rule) bool { return r.pattern().Name != h.Name })
	for _, model := range []string{strings.ToLower(h.Model), ""} {
		if i := slices.IndexFunc(ofHost, func(r Rule) bool { return r.pattern().Model == model }); i >= 0 {
			return ofHost[i], nil
		}
	}
	// Falling to "*" here would silently pass over the pair that was meant.
	if h.Model == "" && len(ofHost) > 0 {
		return Rule{}, fault.New("the model of %s is unknown, and its pairs depend on it: %s", h, listRules(ofHost)).
			WithHint(`say who is calling, as in --as %s, or add a pair for "%s:*" to %s`, ofHost[0].Orchestrator, h.Name, ofHost[0].Source)
	}
	if i := slices.IndexFunc(c.Rules, func(r Rule) bool { return r.Orchestrator == wildcard }); i >= 0 {
		return c.Rules[i], nil
	}
	return Rule{}, fault.New("no pair matches %s; the pairs are: %s", h, listRules(c.Rules)).
		WithHint(`choose with --as HOST:MODEL or --worker CLI:MODEL, or add a pair for "%s" or "*"`, h)
}

func listRules(rules []Rule) string {
	lines := make([]string, len(rules))
	for i, r := range rules {
		lines[i] = r.Orchestrator + " = " + strings.Join(r.Workers, ", ")
	}
	return text.Clip(strings.Join(lines, "; "), 2000)
}
