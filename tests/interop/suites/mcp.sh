# shellcheck shell=bash disable=SC2154
# The MCP bridge between official SDKs, in both directions and both revisions.
#
#   mcp_host.* -> `mcp tools` -> mcp_agent.py      mcp_caller.py -> `mcp agent` -> mcp_server.py
#
# A host takes a URL, or the command that starts the bridge. A host or caller prints "ok NAME" or
# "FAILED NAME" for each check.

install mcp-python-2 python_packages mcp==2.4.1 &
children+=($!)
install mcp-python-1 python_packages mcp==1.30.0 &
children+=($!)
install mcp-javascript node_packages @modelcontextprotocol/client@2.6.0 @modelcontextprotocol/sdk@1.32.3 &
children+=($!)
wait_for_children

# Node looks for packages next to the script.
cp "$peers/javascript/mcp_host.mjs" "$work/mcp-javascript"

# host TITLE WAIT HOST...: over stdio to the agent that streams, and over HTTP to the polled one.
host() {
  local title=$1 tools=("$forge" mcp tools --store memory --wait "$2")
  shift 2
  run_checks "MCP $title host, stdio" "$@" "${tools[@]}" "$streaming"
  start_server mcp-tools "${tools[@]}" --listen 127.0.0.1:0 "$polled"
  run_checks "MCP $title host, HTTP" "$@" "$url"
}

start_server mcp-streaming-agent "$current" "$peers/python/mcp_agent.py" streaming
streaming=$url
start_server mcp-polled-agent "$current" "$peers/python/mcp_agent.py" polled
polled=$url
host "Python 1.30" 1 "$work/mcp-python-1/bin/python" "$peers/python/mcp_host.py"
host "Python 2.4" 1 "$work/mcp-python-2/bin/python" "$peers/python/mcp_host.py"
host "JavaScript 1.32" 25 node "$work/mcp-javascript/mcp_host.mjs" 2025-11-25
host "JavaScript 2.6" 25 node "$work/mcp-javascript/mcp_host.mjs" 2026-07-28
stop

for sdk in 1 2; do
  python=$work/mcp-python-$sdk/bin/python
  marks=$work/mcp-marks.txt
  for transport in stdio HTTP; do
    : >"$marks"
    if [[ $transport == stdio ]]; then
      server="command = ['$python', '$peers/python/mcp_server.py', '$marks', 'stdio']"
      server+=$'\n'"env = ['PYTHONPYCACHEPREFIX']"
    else
      start_server "mcp-server-$sdk" "$python" "$peers/python/mcp_server.py" "$marks" http
      server="url = '$url'"
    fi
    cat >"$work/mcp.toml" <<TOML
skill = [
  { id = "sums", tools = ["add", "divide"] },
  { id = "booking", tools = ["book"] },
  { id = "waiting", tools = ["linger"] },
]
[server]
$server
TOML
    start_server "mcp-agent-$sdk-$transport" "$forge" mcp agent --store memory --listen 127.0.0.1:0 --config "$work/mcp.toml"
    run_checks "MCP Python $sdk server, $transport" "$current" "$peers/python/mcp_caller.py" "$url" "$marks"
    stop
  done
done
