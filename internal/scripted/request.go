package scripted

import (
	"encoding/json"
	"strings"
)

// requestBody holds what the server reads of a request in any of the protocols.
type requestBody struct {
	Model    string            `json:"model"`
	Stream   bool              `json:"stream"`
	Tools    []json.RawMessage `json:"tools"`
	Messages []item            `json:"messages"`
	Input    []item            `json:"input"`
	Text     struct {
		Format object `json:"format"`
	} `json:"text"`
}

// item is a message or a part of one.
type item struct {
	Type    string `json:"type"`
	Role    string `json:"role"`
	Text    string `json:"text"`
	Content parts  `json:"content"`
	Output  parts  `json:"output"`
}

// parts is content, which may come as one string or as a list.
type parts []item

func (p *parts) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*p = parts{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]item)(p))
}

func (p parts) text() string {
	var text strings.Builder
	for _, part := range p {
		text.WriteString(part.Text)
	}
	return text.String()
}
