# shellcheck shell=bash disable=SC2154
# Agent frameworks with scripted models: their agents behind `send` and `mcp tools`, and their
# clients against `demo`. python/scenario.py has the script, and restricts them to loopback.

export OTEL_SDK_DISABLED=true NO_GCE_CHECK=true AWS_EC2_METADATA_DISABLED=true
export NO_PROXY=127.0.0.1,localhost no_proxy=127.0.0.1,localhost PYTHONWARNINGS=ignore

install adk python_packages "google-adk[a2a]==2.17.1" &
children+=($!)
# Strands requires the 0.3 generation of the A2A SDK, so it cannot share ADK's environment.
install strands-pydantic python_packages "strands-agents[a2a]==1.72.0" \
  pydantic-ai-slim==2.85.0 fasta2a==2.1.1 &
children+=($!)
install mcp-python-2 python_packages mcp==2.4.1 &
children+=($!)
wait_for_children
adk=$work/adk/bin/python
strands_pydantic=$work/strands-pydantic/bin/python

# check_agent FRAMEWORK TITLE SERVER...
check_agent() {
  local framework=$1 title=$2
  shift 2
  start_server "$title" "$@"
  run_checks "$title" "$work/mcp-python-2/bin/python" "$peers/python/framework_checks.py" \
    "$forge" "$framework" "$url"
  stop
}

check_agent adk "ADK agent" "$adk" "$peers/python/adk_agent.py"
check_agent strands "Strands agent" "$strands_pydantic" "$peers/python/strands_agent.py"
check_agent strands "Strands agent with artifact chunks" \
  "$strands_pydantic" "$peers/python/strands_agent.py" artifacts
check_agent pydantic "Pydantic AI agent" "$strands_pydantic" "$peers/python/pydantic_agent.py"

start_server demo "$forge" demo --listen 127.0.0.1:0 --store memory
default_url=$url
start_server demo-legacy "$forge" demo --listen 127.0.0.1:0 --store memory --legacy
run_checks "ADK client" "$adk" "$peers/python/adk_client.py" "$default_url" "$url"
run_checks "Strands client" "$strands_pydantic" "$peers/python/strands_client.py" "$url"
