# shellcheck shell=bash disable=SC2154
# The gateway between the official Python A2A client and our test host, in both majors of OpenWOP.
# The official OpenWOP client then checks that the test host's v2 is the real thing.

(install python-openwop python_packages openwop-client==2.7.0)

workflows=()
for id in echo fail idle approval clarify event credential count report; do
  workflows+=(--workflow "$id")
done
for major in 1 2; do
  start_server "host-v$major" "$target/debug/examples/openwop_host" "$major"
  host=$url
  OPENWOP_API_KEY=key-acme start_server "gateway-v$major" "$forge" gateway \
    --host "$host" "${workflows[@]}" --listen 127.0.0.1:0 --store memory \
    --bindings jsonrpc,http+json,grpc --legacy
  for binding in JSONRPC HTTP+JSON GRPC; do
    run_checks "Gateway to v$major, $binding" "$current" "$peers/python/gateway_client.py" "$url" "$binding"
  done
  run_checks "Gateway to v$major, A2A 0.3" "$current" "$peers/python/gateway_legacy_client.py" "$url"
done
run_checks "OpenWOP client" "$work/python-openwop/bin/python" "$peers/python/openwop_checks.py" "$host"
