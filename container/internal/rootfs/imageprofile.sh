# The image's own /etc/profile comes first. Most replace PATH, which would lose the image's ENV
# and berth's commands, so what it leaves there goes after what the session began with.
__berth_path=$PATH
. /opt/berth/image-profile
__berth_rest=$PATH:
PATH=$__berth_path
while [ -n "$__berth_rest" ]; do
	__berth_path=${__berth_rest%%:*} __berth_rest=${__berth_rest#*:}
	case :$PATH: in
	*:"$__berth_path":*) ;;
	*) PATH=$PATH${__berth_path:+:}$__berth_path ;;
	esac
done
unset __berth_path __berth_rest

