# Read by login shells.
case $- in
*i*)
	if [ -n "$BASH_VERSION" ]; then
		. /etc/bash.bashrc
		# A new workspace has no profile of its own to read ~/.bashrc.
		if [ ! -e ~/.bash_profile ] && [ ! -e ~/.bash_login ] && [ ! -e ~/.profile ] && [ -r ~/.bashrc ]; then
			. ~/.bashrc
		fi
	else
		PS1='$PWD $ '
	fi
	;;
esac
