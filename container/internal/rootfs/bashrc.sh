# Read by bash, also for a command that came over SSH.
# The test succeeds before the return, because bash keeps its status for a bare `exit`.
[[ $- != *i* || ${__berth_branch+set} ]] && return

# Builtins only, so a prompt starts no process and runs nothing that a repository configures.
__berth_find_branch() {
	local status=$? dir=$PWD git head=
	__berth_branch=
	while [[ $dir == */* && ! -e $dir/.git ]]; do dir=${dir%/*}; done
	git=$dir/.git
	if [[ -f $git && -r $git ]]; then # a worktree or submodule
		read -r -n 4096 git <"$git"
		git=${git#gitdir: }
		[[ $git == /* ]] || git=$dir/$git
	fi
	[[ -f $git/HEAD && -r $git/HEAD ]] && read -r -n 256 head <"$git/HEAD"
	case $head in
	'ref: '*) head=${head#ref: } head=${head#refs/heads/} ;;
	*) head=${head:0:7} ;;
	esac
	[[ $head ]] && __berth_branch=" (${head//[^[:print:]]/?})"
	return $status
}

__berth_branch=
# `&& :` keeps a failed command's status from tripping `set -e` or an ERR trap again.
PROMPT_COMMAND='__berth_find_branch && :'
# The branch is named by its variable and expanded once, so it stays text.
PS1='\w${__berth_branch} \$ '
shopt -s checkwinsize histappend

# In a journaled terminal, tell berth about each command with OSC 133 markers:
#   ESC ] 133 ; KIND ; STATUS ; berth=TOKEN ; PID ; DIRECTORY TAB COMMAND BEL
# Nothing in them is encoded or shortened, so redaction finds a secret there as in any other output.
# What cannot be sent as it is, or is not certain, is left out, and berth uses what was typed.
# Before 5.1 there is one PROMPT_COMMAND, which most ~/.bashrc files that set it would replace.
if [[ ${BERTH_JOURNAL-} ]] && ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
	__berth_mark() {
		builtin shopt -q promptvars && [[ ${PROMPT_COMMAND[*]-} == *"$__berth_last"* ]] || return 0
		builtin printf '\e]133;%s;%s;berth=%s;%s;%s\a' "$1" "${__berth_prompted:+$2}" "$__berth_token" $$ "${3-}"
	}

	# Runs in a subshell, when a command has been read. The newest history entry is that command only if
	# the history has grown since the last prompt or command, by more than a comment.
	__berth_began() {
		local status=$? dir=${PWD-} text= HISTTIMEFORMAT= LC_ALL=C
		if (($1 > __berth_history)) && builtin shopt -q cmdhist; then
			text=$(builtin history 1)
			text=${text#*[0-9][ *] }
		fi
		[[ $text =~ ^[[:space:]]*# || $text == *[$'\001'-$'\010\013'-$'\037\177']* || $text == *$'\302'[$'\200'-$'\237']* ]] && text=
		[[ $dir == *[[:cntrl:]]* || $dir == *$'\302'[$'\200'-$'\237']* ]] && dir=
		__berth_mark C "$status" "$dir"$'\t'"$text"
	}

	# Runs before the user's own prompt commands, whose output is not the command's.
	__berth_ended() {
		local status=$?
		__berth_mark D "$status"
		return "$status"
	}

	# Runs after them, since they may load history, and puts back the hooks that they or ~/.bashrc displaced.
	__berth_prompt() {
		__berth_mark A $?
		__berth_prompted=1 __berth_history=${HISTCMD-0}
		[[ ${PROMPT_COMMAND[0]-} == *"$__berth_first"* ]] || PROMPT_COMMAND[0]=$__berth_first$'\n'${PROMPT_COMMAND[0]-}
		if [[ ${PROMPT_COMMAND[-1]} != "$__berth_last" ]]; then
			PROMPT_COMMAND+=("$__berth_last")
			__berth_history=$((1 << 62)) # this once, others run later, so no growth proves anything
		fi
		PS0=${PS0-}
		PS0=${PS0//"$__berth_ps0"/}
		if builtin shopt -q promptvars; then PS0+=$__berth_ps0; fi
	}

	# Standard error is dropped because `set -x` would print the command there, quoted.
	__berth_token=$BERTH_JOURNAL __berth_prompted= __berth_history=0 __berth_nothing=()
	__berth_first='{ __berth_ended "$_" && : "$_"; } >&2 2>/dev/null'
	__berth_last='{ __berth_prompt; } >&2 2>/dev/null'
	# Commands pasted together have no prompt between them. The subscript counts them in the shell itself.
	__berth_ps0='$({ __berth_began "${HISTCMD-0}"; } 2>/dev/null)${__berth_nothing[__berth_history=HISTCMD]-}'
	PROMPT_COMMAND+=("$__berth_last")
fi
