//go:build clients

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A step is one use of a tool, which is known by the end of its name.
type step struct {
	tool      string
	arguments object
}

// model stands in for Anthropic's Messages API and OpenAI's Responses API. It asks for its steps one after the other.
type model struct {
	*httptest.Server
	t *testing.T

	mu    sync.Mutex
	steps []step
	// results are the JSON of what the agent has said of each step.
	results []string
}

func newModel(t *testing.T) *model {
	m := &model{t: t}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

func (m *model) plan(steps ...step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.steps, m.results = steps, nil
}

// heard returns a result for each step.
func (m *model) heard() []string {
	m.t.Helper()
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.results) != len(m.steps) {
		m.t.Fatalf("the agent has reported on %d of %d steps: %q", len(m.results), len(m.steps), m.results)
	}
	return m.results
}

type offeredTool struct {
	Name string
	// Tools are those of a namespace.
	Tools []offeredTool
}

// conversation has what the model needs of both APIs' requests.
type conversation struct {
	Tools    []offeredTool
	Messages []struct{ Content json.RawMessage }
	Input    []struct{ Output json.RawMessage }
}

func (c conversation) results() (results []string) {
	for _, message := range c.Messages {
		var blocks []struct {
			Type    string
			Content json.RawMessage
		}
		_ = json.Unmarshal(message.Content, &blocks) // or else it is text
		for _, block := range blocks {
			if block.Type == "tool_result" {
				results = append(results, string(block.Content))
			}
		}
	}
	for _, item := range c.Input {
		if item.Output != nil {
			results = append(results, string(item.Output))
		}
	}
	return results
}

type toolCall struct{ id, namespace, name, arguments string }

// next returns nil if there is no more to do, as in a request for a title, which offers no tools.
func (m *model) next(c conversation) *toolCall {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(c.Tools) == 0 {
		return nil
	}
	m.results = c.results()
	if len(m.results) >= len(m.steps) {
		return nil
	}
	step := m.steps[len(m.results)]
	arguments, _ := json.Marshal(step.arguments)
	for _, group := range slices.Concat([]offeredTool{{Tools: c.Tools}}, c.Tools) {
		for _, tool := range group.Tools {
			if strings.HasSuffix(tool.Name, step.tool) {
				return &toolCall{fmt.Sprint("call_", len(m.results)), group.Name, tool.Name, string(arguments)}
			}
		}
	}
	m.t.Errorf("no tool %s among %v", step.tool, c.Tools)
	return nil
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	api := map[string]func(*toolCall) []object{"/v1/messages": messageEvents, "/v1/responses": responseEvents}[r.URL.Path]
	var c conversation
	if api == nil || json.NewDecoder(r.Body).Decode(&c) != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range api(m.next(c)) {
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], data)
	}
}

var someTokens = object{"input_tokens": 10, "output_tokens": 10, "total_tokens": 20}

func messageEvents(call *toolCall) []object {
	id, stop := "last", "end_turn"
	opening, content := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "Finished."}
	if call != nil {
		id, stop = call.id, "tool_use"
		opening = object{"type": "tool_use", "id": call.id, "name": call.name, "input": object{}}
		content = object{"type": "input_json_delta", "partial_json": call.arguments}
	}
	return []object{
		{"type": "message_start", "message": object{"id": "msg_" + id, "type": "message", "role": "assistant", "model": "stand-in", "content": []object{}, "usage": someTokens}},
		{"type": "content_block_start", "index": 0, "content_block": opening},
		{"type": "content_block_delta", "index": 0, "delta": content},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": someTokens},
		{"type": "message_stop"},
	}
}

func responseEvents(call *toolCall) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": "Finished."}}}
	if call != nil {
		item = object{"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
		if call.namespace != "" {
			item["namespace"] = call.namespace
		}
	}
	return []object{
		{"type": "response.output_item.done", "item": item},
		{"type": "response.completed", "response": object{"id": "response", "usage": someTokens}},
	}
}
