# Starts the uploaded server unless it runs, reports where it listens, and stays, as Remote-SSH's script does.
# LISTEN holds the options that choose a port or a socket.
set -e
cd ~/.vscode-server
if [ ! -d bin ]; then
	tar -xf server.tar
	rm server.tar
fi
if ! kill -0 "$(cat pid 2>/dev/null)" 2>/dev/null; then
	od -An -N16 -tx1 /dev/urandom | tr -d ' \n' >token
	: >log
	EXTENSIONS_GALLERY='{}' share/code-server/lib/vscode/bin/code-server-oss --start-server $LISTEN \
		--connection-token-file token --server-data-dir ~/.vscode-server --telemetry-level off \
		--accept-server-license-terms >log 2>&1 </dev/null &
	echo $! >pid
fi
until grep -q 'listening on' log; do
	kill -0 "$(cat pid)" || { cat log >&2 && exit 1; }
	sleep 0.1
done
echo "listening==$(sed -n 's/.*Extension host agent listening on //p' log)== token==$(cat token)== pid==$(cat pid)=="
while sleep 180; do printf ' '; done
