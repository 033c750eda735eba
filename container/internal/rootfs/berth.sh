#!/bin/sh
# The daemon sees this start at the gate, and answers on descriptors 8 and 9.
cat <&8
exec 8<&-
while IFS= read -r line <&9; do
	case $line in
	'exit '*) exit "${line#exit }" ;;
	*) printf '%s\n' "$line" >&2 ;;
	esac
done
echo 'berth: the daemon did not answer; try again' >&2
exit 125
