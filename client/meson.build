client_library = static_library(
  'client',
  'lib/answer.c', 'lib/claim.c', 'lib/client.c', 'lib/dial.c', 'lib/queue.c', 'lib/request.c', 'lib/result.c',
  'lib/session.c', 'lib/wire.c', 'lib/cuda.c', 'lib/jit_options.c',
  dependencies: [protocol, cuda_headers])
client_core = declare_dependency(dependencies: protocol, link_with: client_library)
libjitd_map = meson.current_source_dir() / 'lib/libjitd.map'

jitctl_sources = files(
  'jitctl/c_array.c', 'jitctl/command.c', 'jitctl/compile.c', 'jitctl/config.c', 'jitctl/depfile.c', 'jitctl/kernel.c', 'jitctl/key.c', 'jitctl/link.c', 'jitctl/load.c',
  'jitctl/main.c', 'jitctl/options.c', 'jitctl/nvcc.c', 'jitctl/run.c', 'jitctl/stats.c', 'jitctl/status.c', 'jitctl/stop.c')

dropin_core = declare_dependency(
  dependencies: [client_core, cuda_headers],
  link_with: static_library(
    'dropin', 'dropin/dropin.c', 'dropin/tool/evidence.c', 'dropin/tool/names.c', 'dropin/tool/nvcc.c',
    'dropin/tool/nvcc_reach.c', 'dropin/tool/ptxas.c', 'dropin/tool/tool.c', 'dropin/tool/traced.c',
    dependencies: client_core))
nvrtc_sources = files('dropin/nvrtc/compile.c', 'dropin/nvrtc/hooks.c', 'dropin/nvrtc/library.c')
nvrtc_map = meson.current_source_dir() / 'dropin/nvrtc/nvrtc.map'
preload_sources = files('dropin/preload/nvrtc.c', 'dropin/preload/redirect.c')
trace_sources = files('dropin/trace/files.c', 'dropin/trace/note.c', 'dropin/trace/programs.c')
preload_map = meson.current_source_dir() / 'dropin/preload/preload.map'
