package worker

// Usage is what calls to a model took. The zero Usage is no call.
type Usage struct {
	Input  int64   `json:"input,omitempty"` // cached tokens included
	Output int64   `json:"output,omitempty"`
	USD    float64 `json:"usd,omitempty"`
	// Uncounted and Unpriced say that some call's tokens, or its cost, are not known.
	Uncounted bool `json:"uncounted,omitempty"`
	Unpriced  bool `json:"unpriced,omitempty"`
}

// Unknown is the usage of a worker that tells none.
var Unknown = Usage{Uncounted: true, Unpriced: true}

// Plus sums two usages. What is unknown of either is unknown of the sum.
func (u Usage) Plus(other Usage) Usage {
	return Usage{
		Input: u.Input + other.Input, Output: u.Output + other.Output, USD: u.USD + other.USD,
		Uncounted: u.Uncounted || other.Uncounted, Unpriced: u.Unpriced || other.Unpriced,
	}
}
