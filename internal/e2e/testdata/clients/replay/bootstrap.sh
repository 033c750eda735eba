# Has the shape of an editor's start-up script: lock, get the server, start it unless it runs, and report.
dir=$HOME/.editor-server
mkdir -p "$dir" && cd "$dir" || exit 1
echo "platform==$(uname -s)=="

# VS Code locks with flock, and with a hard link where that is missing.
exec 9>flock
python3 -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)' || exit 1
touch lock.target && ln lock.target lock || exit 1

if [ ! -e ./done ]; then
	echo "upload==$dir=="
	until [ -e ./done ]; do sleep 0.1; done
fi
if ! kill -0 "$(cat pid 2>/dev/null)" 2>/dev/null; then
	chmod +x server.py
	: >log
	./server.py ${SOCKET:+"$SOCKET"} >log 2>&1 </dev/null 9>&- &
	echo $! >pid
fi
until [ -s log ]; do sleep 0.1; done

rm -f lock
exec 9>&-
cat log
