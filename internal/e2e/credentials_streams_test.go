package e2e

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

func TestNoEchoShowsTheValue(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	echo := func(path string, serve func(w http.ResponseWriter, sent string)) {
		site.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) { serve(w, r.Header.Get("Authorization")) })
	}
	echo("/body", func(w http.ResponseWriter, sent string) { fmt.Fprint(w, sent) })
	echo("/headers", func(w http.ResponseWriter, sent string) {
		w.Header().Set("Link", sent)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Location", "https://other.example.org/?"+url.QueryEscape(sent))
		w.Header().Set("Trailer", "X-Late")
		w.WriteHeader(http.StatusFound)
		fmt.Fprint(w, "moved")
		w.Header().Set("X-Late", sent)
	})
	echo("/gzip", func(w http.ResponseWriter, sent string) {
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		fmt.Fprint(packed, sent)
		packed.Close()
	})
	echo("/encoded", func(w http.ResponseWriter, _ string) {
		_ = json.NewEncoder(w).Encode([]string{strings.ToUpper(apiKey), base64.URLEncoding.EncodeToString([]byte(apiKey)), fmt.Sprintf("%x", apiKey)})
	})
	echo("/drip", func(w http.ResponseWriter, sent string) {
		for _, b := range []byte(sent) {
			_, _ = w.Write([]byte{b})
			w.(http.Flusher).Flush()
		}
	})
	echo("/brotli", func(w http.ResponseWriter, sent string) {
		w.Header().Set("Content-Encoding", "br")
		fmt.Fprint(w, sent)
	})
	echo("/garbage", func(w http.ResponseWriter, sent string) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(conn, sent, "\r\n\r\n")
			conn.Close()
		}
	})
	s := site.serve("journal = true\n" + credentialTable("defaults"))
	for _, options := range []string{`--http2 -H "Authorization: Bearer $TOKEN"`, `--http1.1 -u "a:$TOKEN"`, `--compressed -u "ab:$TOKEN"`, `--http1.1 -u "$TOKEN:"`} {
		for path, want := range map[string]string{"body": "***", "headers": "***", "gzip": "***", "encoded": "***", "drip": "***", "brotli": "502", "garbage": ""} {
			answer := s.ssh("coder", "shop", "curl -sSi "+options+" https://www.example.com/"+path+" | tee -a answers").ok()
			contains(t, answer, want)
			if showsKey(answer) {
				t.Errorf("%s %s shows the value:\n%s", options, path, answer)
			}
		}
	}
	s.keptNoKey()
}

func TestEventsArriveAsTheyAreSent(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	next := make(chan string)
	site.HandleFunc("/events", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for event := <-next; event != ""; event = <-next {
			fmt.Fprint(w, event)
			w.(http.Flusher).Flush()
		}
	})
	s := site.serve(credentialTable("defaults"))
	for _, protocol := range []string{"--http1.1", "--http2"} {
		p := launch(t, s.client("mia", "shop", send+protocol+" -N https://www.example.com/events"))
		for _, event := range []string{"data: one\n\n", "data: " + apiKey[:30] + "\n\n", "data: s", " and " + apiKey[:12]} {
			next <- event
			p.expect(regexp.QuoteMeta(event))
		}
		next <- apiKey[12:] + " end"
		p.expect(fmt.Sprintf(`^\*{%d} end`, len(apiKey)-12))
		next <- ""
		p.wait().ok()
	}
}

func TestAWebSocketWithACredential(t *testing.T) {
	t.Parallel()
	site := newSite(t, guarded(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{CompressionMode: websocket.CompressionContextTakeover, CompressionThreshold: 1})
		for err == nil {
			var message []byte
			socket.SetReadLimit(8 << 20)
			if _, message, err = socket.Read(r.Context()); string(message) != "echo" && err == nil {
				err = socket.Write(r.Context(), websocket.MessageText, message)
			} else if fragments, err := socket.Writer(r.Context(), websocket.MessageText); err == nil {
				_, _ = io.WriteString(fragments, apiKey[:25])
				_, _ = io.WriteString(fragments, apiKey[25:])
				fragments.Close()
			}
		}
	})))
	s := site.serve(credentialTable("defaults"))
	s.put("talk.py", `import asyncio, os, websockets
async def talk():
    async with websockets.connect("wss://www.example.com/", extra_headers={"X-Api-Key": os.environ["TOKEN"]}, max_size=None) as socket:
        for message in "`+apiKey[:30]+`", "", "x" * 3_000_000:
            await socket.send(message)
            assert await socket.recv() == message
        await (await socket.ping())
        await socket.send("echo")
        print(await socket.recv())
asyncio.run(talk())`)
	equal(t, "the echo", s.ssh("mia", "shop", "/usr/bin/python3 talk.py").ok(), strings.Repeat("*", len(apiKey)))
}

const grpcServer = `import grpc, sys
from concurrent.futures import ThreadPoolExecutor
def talk(messages, context):
    key = dict(context.invocation_metadata())["x-api-key"]
    context.set_trailing_metadata([("key", key)])
    for message in messages:
        yield message + (key * 50).encode()
def refuse(message, context):
    context.abort(grpc.StatusCode.PERMISSION_DENIED, dict(context.invocation_metadata())["x-api-key"])
server = grpc.server(ThreadPoolExecutor(2), compression=grpc.Compression.Gzip, handlers=[grpc.method_handlers_generic_handler(
    "Echo", {"Talk": grpc.stream_stream_rpc_method_handler(talk), "Refuse": grpc.unary_unary_rpc_method_handler(refuse)})])
pair = [open(sys.argv[1] + name, "rb").read() for name in ("/key.pem", "/site.pem")]
server.add_secure_port("127.0.0.1:8443", grpc.ssl_server_credentials([pair]))
server.start()
print("ready", flush=True)
server.wait_for_termination()`

const grpcClient = `import grpc, os, queue
channel = grpc.secure_channel("host.berth.internal:8443", grpc.ssl_channel_credentials(), compression=grpc.Compression.Gzip)
key, messages = [("x-api-key", os.environ["TOKEN"])], queue.Queue()
answers = channel.stream_stream("/Echo/Talk")(iter(messages.get, None), metadata=key)
for message in b"one", b"two":
    messages.put(message)
    print(next(answers).decode().replace("*" * 40, "."))
messages.put(None)
print(list(answers), answers.code().name, dict(answers.trailing_metadata())["key"])
try:
    channel.unary_unary("/Echo/Refuse")(b"", metadata=key)
except grpc.RpcError as refusal:
    print(refusal.code().name, refusal.details())`

func TestGRPCWithACredential(t *testing.T) {
	t.Parallel()
	site := newSite(t, http.NewServeMux())
	launch(t, exec.Command("/usr/bin/python3", "-c", grpcServer, site.dir)).expect("ready")
	const host = "host.berth.internal:8443"
	s := site.serve(fmt.Sprintf("allow_hosts = [%q]\n", host) + strings.Replace(credentialTable("defaults"), "www.example.com", host, 1))
	s.put("talk.py", grpcClient)
	dots, stars := strings.Repeat(".", 50), strings.Repeat("*", len(apiKey))
	equal(t, "the conversation", s.ssh("mia", "shop", "/usr/bin/python3 talk.py").ok(), "one"+dots+"\ntwo"+dots+"\n[] OK "+stars+"\nPERMISSION_DENIED "+stars)
}
