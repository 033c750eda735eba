# Read by login shells.
case $- in
*i*)
	if [ -n "$BASH_VERSION" ]; then
		. /etc/bash.bashrc
		. /opt/berth/login.bash
	else
		PS1='$PWD $ '
	fi
	;;
esac
