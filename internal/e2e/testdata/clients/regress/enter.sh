# Runs a regress script as the workspace's user, in a root where the workspace's home is /workspace.
# The scripts expect client and server to see the same files. The caller provides a private mount namespace.
# usage: enter.sh EMPTY_DIR HOME REGRESS_DIR NAME
set -eu
root=$1 home=$2 regress=$3 name=$4
uid=$(stat -c %u "$home")

umask 022
mount -t tmpfs -o mode=755 root "$root"
cd "$root"
mkdir dev etc etc/alternatives proc regress usr workspace
mkdir -m 1777 tmp
for dir in bin lib lib64; do ln -s "usr/$dir" "$dir"; done
mount --bind -o ro /usr usr
mount --bind -o ro /etc/alternatives etc/alternatives
mount --bind -o ro "$regress" regress
mount --bind "$home" workspace
mount -t proc proc proc
for device in null urandom; do
	touch "dev/$device"
	mount --bind "/dev/$device" "dev/$device"
done
# ssh refuses to run for a uid without an account.
echo "user:x:$uid:$uid::/workspace:/bin/sh" >etc/passwd
cp -r "$(dirname "$0")" harness
chmod -R a+rX harness
chmod a+x harness/bin/*

exec chroot --userspec="$uid:$uid" . /bin/sh /harness/test-exec.sh "$name"
