package workspace_test

import (
	"testing"

	"github.com/berth-ssh/berth/internal/coretest"
)

func TestAForwardThatIsRefusedStartsNothing(t *testing.T) {
	coretest.Run(t, `
[users.tunnel]
role = "member"
workspaces = ["shop"]
keys = ['permitopen="localhost:80",permitlisten="8080" {tunnel}']
`, func(r *coretest.Rig) {
		tunnel := r.Login("tunnel", "shop")
		r.Fails(coretest.Err(r.Login("coder", "shop").Dial("tcp", "localhost:80")), "may not forward")
		r.Fails(coretest.Err(tunnel.Dial("tcp", "localhost:81")), "permitopen")
		r.Fails(coretest.Err(tunnel.Listen("tcp", "localhost:8081", nil)), "permitlisten")
		r.Fails(coretest.Err(tunnel.ListenForAgent(tunnel.Connection(), nil)), "ssh_agent = true")
		r.Equal("the workspace", r.Workspace("shop").State, "absent")

		listener, err := tunnel.Listen("tcp", "localhost:8080", nil)
		r.Must(err)
		listener.Close()
		r.Equal("the kind on record", r.Records("forward.open")[0].Kind, "remote")
	})
}
