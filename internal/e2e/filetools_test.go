package e2e

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestFileTools(t *testing.T) {
	t.Parallel()
	s := serveSecrets(t, "")
	s.ssh("mia", "shop", `printf 'T=%s\r\nD=0\r\n' $TOKEN >MARKER.env; chmod 640 MARKER.env; ln MARKER.env twin; echo "$KEY" >key; mkfifo fifo`).ok()
	c := s.mcp("")
	equal(t, "a read", c.call("file_read", object{"path": "MARKER.env", "offset": nil}).text("text"), "T=[redacted:TOKEN]\r\nD=0\r\n")
	equal(t, "a page within a secret", c.call("file_read", object{"path": "~/key", "offset": 2, "limit": 1}).text("text"), "[redacted:KEY]\n")
	equal(t, "a search", c.call("file_search", object{"pattern": "T=s3|second|^D"}).values("matches"), "[map[line:2 path:MARKER.env text:D=0] map[line:2 path:twin text:D=0]]")
	equal(t, "a listing", c.call("file_list", object{"glob": "f*"}).values("files"), "[map[path:fifo type:special]]")
	for _, path := range []string{"fifo", "/dev/zero", "/dev/stdin", "/bin/sh", "none"} {
		equal(t, path, c.call("file_read", object{"path": path}).values("isError"), "true")
	}
	equal(t, "a label", c.call("file_write", object{"path": "twin", "content": "T=[redacted:TOKEN]"}).values("isError", "reason"), "true|refused")
	contains(t, c.call("file_write", object{"path": "/usr/MARKER", "content": ""}).text("message"), "read-only file system")

	equal(t, "an edit", c.call("file_edit", object{"path": "MARKER.env", "old": "T=[redacted:TOKEN]\nD=0", "new": "T=[redacted:TOKEN]\nD=1"}).values("replaced"), "1")
	equal(t, "a write", c.call("file_write", object{"path": "new/it's $x", "content": "`id`\n"}).values("created", "size"), "true|5")
	const state = `cat twin new/*; stat -c '%a %h %U' MARKER.env`
	equal(t, "the files", s.ssh("mia", "shop", state).ok(), "T="+token+"\r\nD=1\r\n`id`\n640 2 user")
	c.call("workspace_undo", object{})
	equal(t, "after one undo", s.ssh("mia", "shop", "cat MARKER.env; test ! -e new").ok(), "T="+token+"\r\nD=1")
	c.call("workspace_undo", object{})
	contains(t, s.ssh("mia", "shop", "cat MARKER.env").ok(), "D=0")

	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))))
	s.put("shot", picture.String())
	must(t, json.NewEncoder(c.calls).Encode(object{"name": "file_read", "arguments": object{"path": "shot"}}))
	contains(t, c.answer().values("structuredContent", "content"), "<nil>|", "map[data:"+base64.StdEncoding.EncodeToString(picture.Bytes())+" mimeType:image/png type:image]")

	s.recorded("event", "session.close", "kind", "sftp", "user", "coder", "reason", "exited")
	equal(t, "file names on record", strings.Contains(s.berth("audit", "show", "--json").ok()+s.log(), "MARKER"), false)
}

func TestFileToolsKeepToTheWorkdirAndThePolicy(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	bare := s.path("image")
	sh(t, `mkdir -p "$1/etc"`, bare)
	config := "workdir = \"api\"\n" + allOn(bare) + "[policies.none]\nsftp = \"block\"\n"
	s.configure(team + config)
	s.start()
	files := s.files("mia")
	must(t, files.MkdirAll("api/tree"))
	must(t, files.Symlink("/workspace", "api/out"))
	c := s.mcp("")
	equal(t, "a write with no shell", c.call("file_write", object{"path": "/workspace/api/f", "content": "text"}).values("isError"), "false")
	for _, path := range []string{"../f", "out/f", "/tmp/f"} {
		equal(t, path, c.call("file_write", object{"path": path, "content": "text"}).values("reason"), "refused")
	}
	equal(t, "out of --workdir", s.mcp("--workdir tree").call("file_read", object{"path": "../f"}).values("reason"), "refused")

	s.reload(team + "policy = \"strict\"\n" + config)
	equal(t, "a read under strict", c.call("file_read", object{"path": "f"}).text("text"), "text")
	contains(t, c.call("file_edit", object{"path": "f", "old": "text", "new": "other"}).values("reason", "message"), "refused", "only read")
	s.reload(team + "policy = \"none\"\n" + config)
	contains(t, c.call("file_list", object{}).values("reason", "message"), "refused", "no file tools")
	s.recorded("event", "policy.refused", "family", "sftp")
}

func TestFilesOverHTTP(t *testing.T) {
	t.Parallel()
	s := serveSecrets(t, withWeb)
	c, _ := s.withToken("coder")
	const route = " /workspaces/shop/files?path="
	large := strings.Repeat("\x00\xff\r\nbytes", 1<<20)
	c.send("PUT"+route+"a/large", large).is(200, `"created":true`, fmt.Sprint(len(large)))
	equal(t, "it comes back whole", c.send("GET"+route+"a/large", "").is(200) == large, true)
	c.send("PUT"+route+"env", "T="+token).is(200)
	equal(t, "a secret", c.send("GET"+route+"env", "").is(200), "T=[redacted:TOKEN]")
	c.send("PUT"+route+"env", "T=[redacted:TOKEN]").is(403, "in place of a secret")
	c.send("GET"+route+"none", "").is(404, "no such file")
	c.send("GET"+route+"a", "").is(400, "directory")
	c.send("GET"+route, "").is(400, "path")
	c.send("PUT"+route+"/usr/file", "x").is(409, "read-only")
	c.send("GET /workspaces/other/files?path=f", "").is(403)

	// Transfers that are cut, each way.
	for _, request := range []string{"PUT /api/v1/workspaces/shop/files?path=env", "GET /api/v1/workspaces/shop/files?path=a/large"} {
		host := strings.TrimPrefix(s.webURL(), "http://")
		conn, err := net.Dial("tcp", host)
		must(t, err)
		fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\nAuthorization: %s\r\n", request, host, c.headers[1])
		if strings.HasPrefix(request, "PUT") {
			fmt.Fprint(conn, "Content-Length: 100\r\n\r\nhalf")
		} else {
			fmt.Fprint(conn, "\r\n")
		}
		eventually(t, "the transfer to begin", func() bool { return len(s.berth("list", "--json").objects()) == 1 })
		conn.Close()
		eventually(t, "the transfer to end", func() bool { return len(s.processesOf(s.firstID("shop")+1000)) == 0 })
	}
	equal(t, "the files", s.ssh("mia", "shop", "ls -A; cat env").ok(), "a\nenv\nT="+token)
}

func TestAFileToolLosesNothingOnAFullDisk(t *testing.T) {
	t.Parallel()
	s := serve(t, quickExit)
	shrinkHome(t, s)
	s.ssh("mia", "shop", "echo precious | tee alone >linked; ln linked twin").ok()
	c := s.mcp("")
	// The draft of the second fits, and its copy into the file does not.
	for path, size := range map[string]int{"alone": 2 << 20, "linked": 700 << 10} {
		contains(t, c.call("file_write", object{"path": path, "content": strings.Repeat("x", size)}).text("message"), "no space left")
	}
	equal(t, "the files", s.ssh("mia", "shop", "ls -A; cat alone twin").ok(), "alone\nlinked\ntwin\nprecious\nprecious")
	s.berth("workspace", "stop", "shop").ok()
}

func TestFileToolsInAContainerOfTheLatestRelease(t *testing.T) {
	t.Parallel()
	s := prepare(t, "")
	s.binary = os.Getenv("BERTH_TEST_RELEASE")
	if s.binary == "" {
		t.Skip("BERTH_TEST_RELEASE names no earlier berth; `make test` builds one if git has its commit")
	}
	s.start()
	s.ssh("mia", "shop", "berth open").ok()
	s.stop(syscall.SIGTERM)
	s.binary = binary
	s.start()
	c, write := s.mcp(""), object{"path": "f", "content": strings.Repeat("text", 1<<18)}
	contains(t, c.call("file_write", write).text("message"), "started by an earlier berth", "berth workspace stop shop")
	s.berth("workspace", "stop", "shop").ok()
	equal(t, "after a stop", c.call("file_write", write).values("created"), "true")
}
