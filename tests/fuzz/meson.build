# Without -Dfuzz=true these are only compiled, for the linters.
foreach name : ['entry', 'framing', 'manifest', 'options']
  if get_option('fuzz')
    executable(name, name + '.c', dependencies: daemon_core, link_args: '-fsanitize=fuzzer')
  else
    static_library('fuzz-' + name, name + '.c', dependencies: daemon_core)
  endif
endforeach
