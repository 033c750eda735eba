package mcp

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	greeting = `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-03-26","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}` + "\n"
	// In these, # stands for a number.
	ping   = `{"jsonrpc":"2.0","id":#,"method":"ping"}`
	read   = `{"jsonrpc":"2.0","id":#,"method":"tools/call","params":{"name":"terminal_read"}}`
	cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":#}}`
	// wait is in the protocol of 2026, which needs no greeting.
	wait = `{"jsonrpc":"2.0","id":#,"method":"tools/call","params":{"name":"wait","_meta":` +
		`{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`
)

// client talks to the SDK through a throttle of 4 MiB, on pipes with no buffer.
type client struct {
	requests io.Writer
	answers  *bufio.Scanner
	sent     atomic.Int64
	ended    chan error
	leave    context.CancelFunc
}

func connect(t *testing.T) *client {
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	ctx, leave := context.WithCancel(t.Context())
	c := &client{requests: requests, answers: bufio.NewScanner(answers), ended: make(chan error, 1), leave: leave}
	protocol := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	sdk.AddTool(protocol, &sdk.Tool{Name: "wait"}, func(ctx context.Context, _ *sdk.CallToolRequest, _ struct{}) (*sdk.CallToolResult, any, error) {
		<-ctx.Done()
		return nil, nil, ctx.Err()
	})
	throttled := newThrottle(ctx, in, out, 4<<20)
	go func() { c.ended <- protocol.Run(ctx, &sdk.IOTransport{Reader: throttled, Writer: throttled}) }()
	t.Cleanup(func() {
		in.Close()
		out.Close()
	})
	return c
}

// send writes a message n times, and returns once the server takes no more.
func (c *client) send(n int, message string) {
	go func() {
		for i := range n {
			// These numbers are too large for a float.
			if _, err := io.WriteString(c.requests, strings.ReplaceAll(message, "#", fmt.Sprint(1<<60+i))+"\n"); err != nil {
				return
			}
			c.sent.Add(1)
		}
	}()
	synctest.Wait()
}

func batch(n int, message string) string {
	var messages []string
	for i := range n {
		messages = append(messages, strings.ReplaceAll(message, "#", fmt.Sprintf(`"#-%d"`, i)))
	}
	return "[" + strings.Join(messages, ",") + "]"
}

func TestAClientIsHeldBackUntilItReads(t *testing.T) {
	const count = 2 * maxUnanswered
	for name, c := range map[string]struct {
		message       string
		most, answers int
	}{
		"pings":          {ping, maxUnanswered, count},
		"one ID":         {strings.ReplaceAll(ping, "#", "1"), 2, count},
		"large answers":  {read, 2, count},
		"large requests": {strings.Replace(ping, "}", `,"params":{"padding":"`+strings.Repeat("x", 16<<10)+`"}}`, 1), 65, count},
		"batches":        {batch(16, ping), maxUnanswered/16 + 1, count},
		"notifications":  {cancel, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := connect(t)
				client.send(1, greeting)
				client.send(count, c.message)
				if taken := int(client.sent.Load()) - 1; taken > c.most {
					t.Errorf("%d were taken, want at most %d", taken, c.most)
				}
				for range 1 + c.answers {
					client.answers.Scan()
				}
				synctest.Wait()
				if taken := client.sent.Load() - 1; taken != count {
					t.Errorf("after reading, %d of %d were taken", taken, count)
				}
			})
		})
	}
}

func TestCancelledCallsGiveBackTheirRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		for range 3 {
			c.send(maxUnanswered, wait)
			c.send(maxUnanswered, cancel)
			time.Sleep(answerLag)
		}
		if sent := c.sent.Load(); sent != 6*maxUnanswered {
			t.Errorf("only %d messages were taken", sent)
		}
	})
}

func TestCancellingGivesNoRoomToAClientThatDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		c.send(1, greeting)
		c.answers.Scan()
		c.send(maxUnanswered, read+"\n"+cancel)
		time.Sleep(time.Hour)
		if taken := c.sent.Load() - 1; taken > 2 {
			t.Errorf("%d large requests were taken", taken)
		}
	})
}

func TestTheServerEndsWhileItHoldsAClientBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := connect(t)
		c.send(2*maxUnanswered, wait)
		go func() {
			for c.answers.Scan() {
			}
		}()
		c.leave()
		if err := <-c.ended; err == nil {
			t.Error("it gave no cause")
		}
	})
}

func TestTooLargeAMessageIsRefused(t *testing.T) {
	for want, message := range map[string]string{
		"over the limit of 8 MiB": "[" + strings.Repeat("\n", maxMessage),
		"at most 64 messages":     batch(maxCalls+1, ping),
		"limits.buffered_bytes":   batch(2, read),
	} {
		synctest.Test(t, func(t *testing.T) {
			c := connect(t)
			c.send(1, message)
			if err := <-c.ended; err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}
