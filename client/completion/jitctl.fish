function __jitctl_words
    set -l typed (commandline -ct)
    jitctl complete (commandline -opc)[2..] "$typed" 2>/dev/null
end
complete -c jitctl -n __fish_use_subcommand -f
complete -c jitctl -a '(__jitctl_words)'
