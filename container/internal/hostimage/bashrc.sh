# Read by bash, also for a command that came over SSH.
# The test succeeds before the return, because bash keeps its status for a bare `exit`.
[[ $- != *i* || ${__berth_branch+set} ]] && return

# The client may name a UTF-8 locale that is not installed here. Programs would then treat text as ASCII.
if [[ $LANG == *.[Uu][Tt][Ff]*8 ]]; then
	__berth_probe=$'\303\251'
	((${#__berth_probe} == 1)) || export LANG=C.UTF-8
	unset __berth_probe
fi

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
PROMPT_COMMAND=__berth_find_branch
# The branch is named by its variable and expanded once, so it stays text.
PS1='\w${__berth_branch} \$ '
shopt -s checkwinsize histappend
