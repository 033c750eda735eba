# bash leaves ~/.bashrc to the user's profile. A new workspace has no profile, and the one that an installer
# makes does not read ~/.bashrc. So berth reads it, unless the profile is going to.

# Succeeds if FILE, or a file that it reads, has a command that reads ~/.bashrc. It runs none of them.
__berth_reads_bashrc() {
	local file=$1 depth=$2 line next lines=()
	local command='(^|[;&|{()]|then|do|else)[[:space:]]*\\?(builtin +)?(\.|source)[[:space:]]+([^[:space:];&|]+)(.*)'
	local loop='^[[:space:]]*for .*[/ {,]\.?bashrc($|[ ,;}"])'
	[[ $file -ef ~/.bashrc ]] && return 0
	[[ $depth -gt 0 && $file != /etc/* && -f $file && -r $file ]] || return 1
	mapfile -t -n 500 lines <"$file"
	for line in "${lines[@]}"; do
		line=${line%%[[:space:]]#*}
		[[ $line == '#'* || $line != *.[[:space:]]* && $line != *source* && $line != *bashrc* ]] && continue
		[[ $line =~ $loop ]] && return 0
		while [[ $line =~ $command ]]; do
			next=${BASH_REMATCH[4]//[\"\'\{\}]/} line=${BASH_REMATCH[5]}
			next=${next/#'$HOME'/$HOME}
			[[ $next == *'$'*/.bashrc ]] && return 0
			__berth_reads_bashrc "${next/#\~/$HOME}" $((depth - 1)) && return 0
		done
	done
	return 1
}

for __berth_file in ~/.bash_profile ~/.bash_login ~/.profile; do
	[[ -e $__berth_file ]] && break
done
if [[ ! ${__berth_logged_in-} && -r ~/.bashrc ]] && ! __berth_reads_bashrc "$__berth_file" 3; then
	__berth_logged_in=1 # some profiles read /etc/profile again
	. ~/.bashrc
fi
unset -f __berth_reads_bashrc
unset __berth_file
