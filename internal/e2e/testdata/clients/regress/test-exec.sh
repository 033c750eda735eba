# Stands in for OpenSSH's test-exec.sh: gives one regress script the names it
# expects, and points it at a server that is already running.
# usage: USER=WORKSPACE PORT=PORT test-exec.sh NAME

SRC=/regress
SCRIPT=$SRC/$1.sh
export OBJ=/workspace/$1
DATANAME=data
DATA=$OBJ/$DATANAME
COPY=$OBJ/copy
SSH=/usr/bin/ssh
SFTP=/usr/bin/sftp
NC=$SRC/netcat
SCP=/harness/bin/scp
SFTPSERVER=/harness/bin/sftp-server

mkdir "$OBJ" && cd "$OBJ" || exit
cat /usr/bin/ssh-agent >"$DATA"
# The URI scripts remove Port and User by a pattern that needs these tabs.
cat >ssh_config <<END
Host *
	HostName	127.0.0.1
	Port	$PORT
	User	$USER
	IdentityFile	/workspace/key
	IdentitiesOnly	yes
	UserKnownHostsFile	/workspace/known_hosts
	StrictHostKeyChecking	yes
	BatchMode	yes
	LogLevel	ERROR
END
cp ssh_config ssh_proxy

start_sshd() { :; }
maybe_add_scp_path_to_sshd() { :; }
config_defined() { false; }
md5() { md5sum; }
trace() { :; }
verbose() { step=$*; }
fail() {
	echo "FAIL ${step-}: $*"
	failed=1
}
fatal() {
	fail "$@"
	exit 1
}

failed=0
. "$SCRIPT"
[ $failed = 0 ] && echo "ok $tid"
