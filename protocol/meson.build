protocol = declare_dependency(
  include_directories: includes,
  dependencies: [jansson, nettle],
  link_with: static_library(
    'protocol', 'arch.c', 'bundle.c', 'bytes.c', 'digest.c', 'error.c', 'facts.c', 'fatbin.c',
    'folders.c', 'includes.c', 'io.c', 'message.c', 'places.c', 'ptx_strings.c', 'quantity.c',
    'reader.c', 'span.c', 'stamp.c', 'standard.c', 'text.c', 'words.c', 'options/canonical.c',
    'options/cuda.c', 'options/driver.c', 'options/flags.c', 'options/link.c', 'options/lookup.c',
    'options/ptx.c', 'options/request.c', 'options/set.c', 'options/spelling.c', 'options/tvm.c',
    'options/value.c',
    include_directories: includes, dependencies: [jansson, nettle]))
