#compdef jitctl
local -a found
found=(${(f)"$(jitctl complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (($#found)); then
	compadd -S '' -- ${(M)found:#*=}
	compadd -- ${found:#*=}
else
	_files
fi
