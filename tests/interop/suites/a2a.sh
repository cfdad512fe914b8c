# shellcheck shell=bash disable=SC2154
# The official A2A SDKs as clients of our server, and as servers for our client.
#
# A server takes a directory of keys, signs its card, and prints its URL. `metadata.skillId` picks:
#   echo       the message's parts come back as an artifact
#   reply      its text comes back as a message, with no task
#   countdown  for the text N, the chunks "N " to "1 ", 50 ms apart
#   interview  asks "What is your name?", and completes with the answer
# A client takes that directory, the URL and a binding, and prints "ok NAME" or "FAILED NAME" for each
# check. Our side of both is runtime/examples/interop.rs.

# pair TITLE ALGORITHM "BINDINGS" SERVER... -- CLIENT...
pair() {
  local title=$1 keys=$work/keys/$2 bindings=$3 server=() url
  shift 3
  while [[ $1 != -- ]]; do server+=("$1") && shift; done
  shift
  start_server "$title" "${server[@]}" "$keys"
  for binding in $bindings; do
    run_checks "$title, $binding" "$@" "$keys" "$url" "$binding"
  done
  stop
}

install python-0.3 python_packages "a2a-sdk[http-server,signing]==0.3.26" uvicorn==0.59.1 &
children+=($!)
install javascript node_packages @a2a-js/sdk@1.3.0 @bufbuild/protobuf@2.17.0 @grpc/grpc-js@1.14.7 express@5.3.0 &
children+=($!)
wait_for_children

# Node looks for packages next to the script.
cp "$peers"/javascript/{keys,server,client}.mjs "$work/javascript"
node "$work/javascript/keys.mjs" "$work/keys"

ours=$target/debug/examples/interop
legacy=$work/python-0.3/bin/python
all="JSONRPC HTTP+JSON GRPC"
pair "Python 1 client" ES256 "$all" "$ours" serve -- "$current" "$peers/python/current_client.py"
pair "Python 1 server" EdDSA "$all" "$current" "$peers/python/current_server.py" -- "$ours" call
pair "JavaScript client" EdDSA "$all" "$ours" serve -- node "$work/javascript/client.mjs"
pair "JavaScript server" RS256 "$all" node "$work/javascript/server.mjs" -- "$ours" call
pair "Python 0.3 client" RS256 JSONRPC "$ours" serve -- "$legacy" "$peers/python/legacy_client.py"
pair "Python 0.3 server" ES256 JSONRPC "$legacy" "$peers/python/legacy_server.py" -- "$ours" call

start_server conformance "$target/debug/examples/conformance" full 127.0.0.1:0
for binding in $all; do
  run_checks "Conformance agent, $binding" "$current" "$peers/python/conformance_client.py" "$url" "$binding"
done
