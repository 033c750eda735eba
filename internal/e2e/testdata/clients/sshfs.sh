# Works in a mounted workspace. The caller provides a private mount namespace.
# usage: sshfs.sh SSH_CONFIG
set -eux
mkdir mounted
mount_workspace() { sshfs -F "$1" shop.berth: mounted; }

mount_workspace "$1"
cp original mounted/draft
mv mounted/draft mounted/uploaded
mkdir mounted/dir
printf AAAA >mounted/dir/new
printf BB >>mounted/dir/new
echo replaced >mounted/dir/log
mv mounted/dir/new mounted/dir/log
chmod 640 mounted/dir/log
ln mounted/dir/log mounted/hard
ln -s dir/log mounted/soft
umount mounted

# A second mount has no cache to answer from.
mount_workspace "$1"
cp mounted/uploaded downloaded
echo $(ls mounted/dir) $(readlink mounted/soft) $(cat mounted/soft) $(cat mounted/hard)
umount mounted
