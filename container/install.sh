# Runs as root in the installer's own container. The arguments are the cache's
# directory, "cached" to try that before the network or else "fresh", and the packages.
cache=$1 mode=$2
shift 2

if command -v apt-get >/dev/null; then
	export DEBIAN_FRONTEND=noninteractive
	mkdir -p "$cache/lists/partial" "$cache/archives/partial" || exit
	# Without Pattern-Only, apt reads an unknown name with a dot or a plus as a regular expression.
	get() {
		apt-get -q -y -o Dir::State::Lists="$cache/lists" -o Dir::Cache::Archives="$cache/archives" \
			-o APT::Keep-Downloaded-Packages=true -o APT::Cmd::Pattern-Only=true -o Acquire::Retries=0 -o Acquire::Languages=none \
			-o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-confold -o Dpkg::Options::=--force-unsafe-io "$@"
	}
	add() { get install --no-install-recommends --no-remove --fix-broken "$@"; }
	dpkg --force-confold --configure -a # after an installation that was cut short
	[ "$mode" = cached ] && add --no-download -- "$@" 2>/dev/null && exit
	get update && get autoclean >/dev/null
	add -- "$@"
elif command -v apk >/dev/null; then
	mkdir -p "$cache/apk" || exit
	add() { apk add --no-progress --cache-dir "$cache/apk" "$@"; }
	[ "$mode" = cached ] && add --no-network -- "$@" 2>/dev/null && exit
	add --update-cache -- "$@"
else
	exit 96
fi || exit 1
