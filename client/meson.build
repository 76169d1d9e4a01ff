client_library = static_library(
  'client', 'lib/answer.c', 'lib/claim.c', 'lib/client.c', 'lib/dial.c', 'lib/queue.c',
  'lib/record.c', 'lib/naming.c', 'lib/request.c', 'lib/result.c', 'lib/session.c',
  'lib/survey.c', 'lib/wire.c', 'lib/cuda.c', 'lib/jit_options.c',
  dependencies: [protocol, cuda_headers, threads])
client_core = declare_dependency(dependencies: protocol, link_with: client_library)
libjitd_map = meson.current_source_dir() / 'lib/libjitd.map'

jitctl_sources = []
foreach name : ['batch', 'batch_line', 'batch_tool', 'build_tvm', 'c_array',
                'cmake/build', 'cmake/reach', 'cmake/settings', 'cmake/tree', 'command',
                'compile', 'complete', 'config', 'depfile', 'doctor', 'entries', 'explain',
                'export', 'import', 'kernel', 'key', 'link', 'list', 'load', 'main', 'nvcc',
                'options', 'remove', 'run', 'screen', 'show', 'stats',
                'status', 'stop', 'sweep', 'sweep_table', 'top', 'upkeep']
  jitctl_sources += files('jitctl' / name + '.c')
endforeach

install_data('completion/jitctl.bash', rename: 'jitctl',
             install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('completion/jitctl.zsh', rename: '_jitctl',
             install_dir: get_option('datadir') / 'zsh/vendor-completions')
install_data('completion/jitctl.fish', install_dir: get_option('datadir') / 'fish/vendor_completions.d')

dropin_core = declare_dependency(
  dependencies: [client_core, cuda_headers],
  link_with: static_library(
    'dropin', 'dropin/dropin.c', 'dropin/tool/absent.c', 'dropin/tool/account.c',
    'dropin/tool/evidence.c', 'dropin/tool/names.c', 'dropin/tool/nvcc.c',
    'dropin/tool/nvcc_reach.c', 'dropin/tool/nvcc_search.c', 'dropin/tool/ptxas.c',
    'dropin/tool/tool.c', 'dropin/tool/traced.c',
    dependencies: client_core))
nvrtc_sources = files('dropin/nvrtc/compile.c', 'dropin/nvrtc/hooks.c', 'dropin/nvrtc/library.c')
nvrtc_map = meson.current_source_dir() / 'dropin/nvrtc/nvrtc.map'
preload_sources = files('dropin/preload/nvrtc.c', 'dropin/preload/redirect.c')
trace_sources = files('dropin/trace/files.c', 'dropin/trace/note.c', 'dropin/trace/programs.c')
preload_map = meson.current_source_dir() / 'dropin/preload/preload.map'
