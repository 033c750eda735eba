# Packages add to a login here, as they do on the host.
for __berth_file in /etc/profile.d/*.sh; do
	if [ -r "$__berth_file" ]; then . "$__berth_file"; fi
done
unset __berth_file

