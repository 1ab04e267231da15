package main

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"creatura/cmd/e2e/e2etest"
)

// mcpServer is a `creatura mcp` process. It is called with raw JSON-RPC, so that no client library is measured.
type mcpServer struct {
	*bench
	pid int
	// lastRequestID is the id of the latest JSON-RPC request.
	lastRequestID int
	stdin         io.Writer
	responses     *bufio.Reader
}

func (b *bench) startMCP(vessel *e2etest.Vessel) *mcpServer {
	cmd := vessel.NewCommand("mcp")
	stdin, err := cmd.StdinPipe()
	b.requireNoError(err)
	stdout, err := cmd.StdoutPipe()
	b.requireNoError(err)
	b.requireNoError(cmd.Start())
	b.Cleanup(func() {
		_ = stdin.Close()
		_ = cmd.Wait()
	})
	server := &mcpServer{bench: b, pid: cmd.Process.Pid, stdin: stdin, responses: bufio.NewReaderSize(stdout, 1<<20)}
	server.sendRequest("initialize",
		`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	fmt.Fprintln(stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return server
}

func (s *mcpServer) sendRequest(method, params string) {
	s.lastRequestID++
	fmt.Fprintf(s.stdin, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", s.lastRequestID, method, params)
	response, err := s.responses.ReadString('\n')
	s.requireNoError(err)
	if strings.Contains(response, `"isError":true`) || !strings.Contains(response, `"result"`) {
		s.Fatalf("%s: %s", params, response)
	}
}

func (s *mcpServer) callTool(tool, arguments string) {
	s.sendRequest("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
}

// jsonCall is the name and the JSON parameters of an MCP tool or a web API method.
type jsonCall struct{ name, params string }

func measureMCP(b *bench, vessel *e2etest.Vessel) {
	server := b.startMCP(vessel)
	for _, tool := range []jsonCall{{"who", "{}"}, {"tasks", "{}"}, {"read", `{"channel":"team","newest":true}`}} {
		var latencies samples
		for range 3 * b.roundCount {
			latencies.measure(func() { server.callTool(tool.name, tool.params) })
		}
		printResult("MCP "+tool.name, latencies.String(), "target 0.5 ms")
	}
	printResult("the MCP process", formatMegabytes(b.readMemoryBytes(server.pid, "VmRSS")), "target 30 MB")
}
