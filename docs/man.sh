#!/usr/bin/env bash
# Prints a man page that is made of pages of the manual. A file that is not Markdown is shown as it is.
# Usage: man.sh NAME.SECTION VERSION SUMMARY FILE...
set -euo pipefail
name=${1%.*}
{
	printf '# NAME\n\n%s - %s\n\n' "$name" "$3"
	for file in "${@:4}"; do
		if [[ $file == *.md ]]; then
			sed -E 's/\[([^]]*)\]\([^)]*\)/\1/g; s/^# .*/\U&/' "$file"
		else
			sed 's/^/    /' "$file"
		fi
		echo
	done
	echo "# SEE ALSO"
	echo "jitctl(1), libjitd(3), jitd.conf(5), jitd-protocol(7), jitd(8)"
} | lowdown -s -tman --parse-no-autolink --out-no-smarty -M "title=${name^^}" -M "section=${1##*.}" -M "source=jitd $2" -M "date=$2"
