package pairs

// Auto is the worker that stands for a choice among the user's candidates.
const Auto = "auto"

// Candidate is a worker that auto may choose.
type Candidate struct {
	Worker string
	// Tags are the kinds of work that it is for. With none, it is for any.
	Tags []string
	// Price is nil where the entry gives none.
	Price *Price
}

func parseCandidates(table entry) (candidates []Candidate, err error) {
	err = table.each(func(e entry) error {
		if _, _, problem := splitWorker(e.name()); problem != nil {
			return e.refuse("%s", problem.Message).WithHint("%s", problem.Hint)
		}
		given, isTable := e.value.(map[string]any)
		if !isTable || (given["input"] == nil) != (given["output"] == nil) {
			return e.refuse("a candidate takes both prices, or neither, and tags").
				WithHint(`write it as "pi:zai/glm-5.3-flash" = { input = 0.1, output = 0.4, tags = ["go"] }`)
		}
		candidate, price := Candidate{Worker: e.name()}, Price{}
		if given["input"] != nil {
			candidate.Price = &price
		}
		err := e.read(fields{"input": into(&price.Input, parsePrice), "output": into(&price.Output, parsePrice), "tags": into(&candidate.Tags, entry.list)})
		candidates = append(candidates, candidate)
		return err
	})
	return candidates, err
}
