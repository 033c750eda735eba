package mcp

import (
	"context"
	"fmt"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const progressInterval = time.Second

// reportProgress tells a client that has asked for it how long a call has taken, so that the client goes on waiting.
// Nothing is sent once stop has returned.
func reportProgress(ctx context.Context, call *sdk.CallToolRequest) (stop func()) {
	token := call.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	stopped, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		began, ticker := time.Now(), time.NewTicker(progressInterval)
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			taken := time.Since(began)
			_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ // fails only if the call or the client has gone
				ProgressToken: token, Progress: taken.Seconds(), Message: fmt.Sprintf("%s so far", taken.Round(time.Second)),
			})
		}
	}()
	return func() {
		close(stopped)
		<-done
	}
}
