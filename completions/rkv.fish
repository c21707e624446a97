# Completion for rkv in fish. rkv itself finds the candidates.

# Leaves the candidates in $__rkv_words, or fails if a file is wanted.
function __rkv_ask
    set -l line (commandline --current-process --cut-at-cursor | string collect)
    # FILE is often a variable, and rkv sees only exported ones.
    for name in (string match --regex --all '(?<=\$)\w+' -- "$line")
        set -qg $name; and set -x $name $$name 2>/dev/null
    end
    set -l answer (command rkv __complete -- fish "$line" 2>/dev/null)
    set -g __rkv_words (string sub --start 6 -- $answer)[2..-1]
    test "$answer[1]" = words
end

complete --command rkv --condition __rkv_ask --no-files --arguments '$__rkv_words'
