package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// maxUnanswered leaves room for other requests beside maxCalls that wait.
	maxUnanswered = 2 * maxCalls
	// requestCopies is about how often the SDK holds a request's bytes as it decodes them, or quotes them in an error.
	requestCopies = 4
	// largeAnswer is what the SDK holds of a result with maxText: five copies, in which escapes can take six bytes for one.
	largeAnswer = 32 * maxText
	// answerLag is how long the SDK must have had nothing to write, before a cancelled request counts as one that it will not answer.
	answerLag = time.Second
)

// largeAnswerTools can answer with more than usualText, and so cost this much.
var largeAnswerTools = map[string]int{
	"terminal_read": largeAnswer, "terminal_history": largeAnswer, "terminal_list": largeAnswer,
	"checkpoint_list": largeAnswer, "workspace_diff": largeAnswer, "workspace_undo": largeAnswer,
	"file_list": largeAnswer, "file_search": largeAnswer, "file_read": 4 * largeAnswer, // an image is 5 MB in base64
}

// throttle stands between a client and the SDK, which would take requests as fast as they come and
// keep every answer. It stops reading from the client while the unanswered requests may take up limit bytes.
//
// It works on bytes, because an sdk.Connection that is wrapped no longer learns the protocol's version.
type throttle struct {
	// The SDK reads from here what has been admitted.
	*io.PipeReader
	out   io.Writer
	limit int

	mu      sync.Mutex
	changed sync.Cond
	// unanswered has the cost of each request, in bytes, until its answer is written. held is their sum.
	unanswered map[jsonrpc.ID]int
	held       int
	// cancelled are those of them that newer versions of the protocol leave unanswered. quiet releases them.
	cancelled map[jsonrpc.ID]bool
	quiet     *time.Timer
	// writing is set while the client has not taken the SDK's latest message.
	writing bool
	closed  bool
}

// newThrottle reads from in until that ends, or ctx does.
func newThrottle(ctx context.Context, in io.Reader, out io.Writer, limit int64) *throttle {
	admitted, toSDK := io.Pipe()
	t := &throttle{PipeReader: admitted, out: out, limit: int(limit), unanswered: map[jsonrpc.ID]int{}, cancelled: map[jsonrpc.ID]bool{}}
	t.changed.L = &t.mu
	t.quiet = time.AfterFunc(answerLag, func() { t.change(t.releaseCancelled) })
	// Only the end of its input makes the SDK cancel the calls under way.
	stop := context.AfterFunc(ctx, func() { toSDK.CloseWithError(context.Cause(ctx)) })
	go func() {
		defer stop()
		toSDK.CloseWithError(t.pass(in, toSDK))
	}()
	return t
}

// pass gives the SDK each of the client's messages, once there is room for it.
func (t *throttle) pass(in io.Reader, toSDK io.Writer) error {
	bounded := &io.LimitedReader{R: in}
	decoder := json.NewDecoder(bounded)
	for {
		var frame json.RawMessage
		bounded.N = maxMessage
		err := decoder.Decode(&frame)
		if err != nil && bounded.N == 0 {
			return fmt.Errorf("a message is over the limit of %d MiB", maxMessage>>20)
		}
		if err != nil {
			return err
		}
		messages, err := decode(frame)
		if err != nil {
			return err
		}
		if err := t.admit(messages); err != nil {
			return err
		}
		if _, err := toSDK.Write(append(frame, '\n')); err != nil {
			return err
		}
	}
}

// decode reads one message or, as older versions of the protocol allow, a batch.
func decode(frame []byte) (messages []jsonrpc.Message, err error) {
	batch := []json.RawMessage{frame}
	if frame[0] == '[' {
		batch = nil
		if err := json.Unmarshal(frame, &batch); err != nil {
			return nil, err
		}
	}
	if len(batch) > maxCalls {
		return nil, fmt.Errorf("a batch has at most %d messages", maxCalls)
	}
	for _, raw := range batch {
		message, err := jsonrpc.DecodeMessage(raw)
		if err != nil {
			return nil, err
		}
		messages = append(messages, message)
	}
	return messages, nil
}

// admit waits until there is room, and charges the requests. A batch is answered as a whole, so it enters as a whole.
func (t *throttle) admit(messages []jsonrpc.Message) error {
	costs, total := map[jsonrpc.ID]int{}, 0
	var cancelled []jsonrpc.ID
	for _, message := range messages {
		switch request, ok := message.(*jsonrpc.Request); {
		case ok && request.IsCall():
			costs[request.ID] = cost(request)
			total += costs[request.ID]
		case ok && request.Method == "notifications/cancelled":
			cancelled = append(cancelled, cancelledID(request))
		}
	}
	if len(messages) > 1 && total > t.limit {
		return fmt.Errorf("the answers to a batch could take more than %d MiB (limits.buffered_bytes); send its requests one by one", t.limit>>20)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	for !t.closed && !t.hasRoom(costs) {
		t.changed.Wait()
	}
	for _, id := range cancelled {
		if _, ok := t.unanswered[id]; ok {
			t.cancelled[id] = true
			t.quiet.Reset(answerLag)
		}
	}
	for id, cost := range costs {
		t.unanswered[id] = cost
	}
	t.held += total
	return nil
}

// hasRoom is called with t.mu held.
func (t *throttle) hasRoom(costs map[jsonrpc.ID]int) bool {
	if len(costs) == 0 {
		// No answer tells when a notification is done with, but only a write can hold one up.
		return !t.writing
	}
	for id := range costs {
		if _, inUse := t.unanswered[id]; inUse {
			return false
		}
	}
	return len(t.unanswered) < maxUnanswered && t.held < t.limit
}

// cost is the memory that a request can take, beyond the little that maxUnanswered bounds.
func cost(request *jsonrpc.Request) int {
	id, _ := request.ID.Raw().(string)
	size := requestCopies * (len(id) + len(request.Method) + len(request.Params))
	var params map[string]json.RawMessage // a struct would take "NAME" too, as the SDK does not
	var tool string
	if json.Unmarshal(request.Params, &params) == nil && json.Unmarshal(params["name"], &tool) == nil {
		size += largeAnswerTools[tool]
	}
	return size
}

// cancelledID returns the request that a notification cancels, or the zero ID.
func cancelledID(notification *jsonrpc.Request) jsonrpc.ID {
	var params sdk.CancelledParams
	decoder := json.NewDecoder(bytes.NewReader(notification.Params))
	decoder.UseNumber() // a float would round a large ID
	_ = decoder.Decode(&params)
	id, _ := jsonrpc.MakeID(params.RequestID)
	return id
}

// release is called with t.mu held.
func (t *throttle) release(id jsonrpc.ID) {
	t.held -= t.unanswered[id]
	delete(t.unanswered, id)
	delete(t.cancelled, id)
}

// releaseCancelled is called with t.mu held. While a write is stuck, their answers may be waiting behind it.
func (t *throttle) releaseCancelled() {
	for id := range t.cancelled {
		if !t.writing {
			t.release(id)
		}
	}
}

// Write sends the client one of the SDK's messages, and frees the room of the requests that it answers.
func (t *throttle) Write(frame []byte) (int, error) {
	messages, err := decode(frame)
	if err != nil {
		return 0, err
	}
	t.change(func() { t.writing = true })
	n, err := t.out.Write(frame)
	t.change(func() {
		t.writing = false
		for _, message := range messages {
			if answer, ok := message.(*jsonrpc.Response); ok {
				t.release(answer.ID)
			}
		}
		if len(t.cancelled) > 0 {
			t.quiet.Reset(answerLag)
		}
	})
	return n, err
}

// Close ends the SDK's input, and a wait for room. It leaves the client's streams open.
func (t *throttle) Close() error {
	err := t.PipeReader.Close()
	t.change(func() { t.closed = true })
	return err
}

func (t *throttle) change(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	t.changed.Signal()
}
