# The formats that the daemon and its tools share.
formats = declare_dependency(
  dependencies: protocol,
  link_with: static_library('formats', 'cache/entry.c', 'cache/manifest.c', 'headers/prefix.c',
                            dependencies: protocol))

daemon_dependencies = [formats, threads, dependency('libuv', version: '>=1.44'),
                       dependency('sqlite3'), dependency('libzstd'), dependency('liblz4'),
                       dependency('inih'),
                       dependency('libsystemd'), dependency('hiredis', include_type: 'system'),
                       microhttpd.partial_dependency(compile_args: true)]
daemon_core = declare_dependency(
  dependencies: daemon_dependencies,
  link_with: static_library(
    'daemon',
    'channel.c', 'context.c', 'counters.c', 'log.c', 'machine.c', 'service.c', 'settings.c',
    'settings_file.c', 'task.c',
    'server/admin.c', 'server/budget.c', 'server/call.c', 'server/claim.c', 'server/compile.c',
    'server/connection.c', 'server/difference.c', 'server/entries.c', 'server/explain.c',
    'server/figures.c', 'server/history.c', 'server/import.c', 'server/metrics.c', 'server/nvrtc.c',
    'server/reply.c', 'server/report.c', 'server/server.c',
    'stages/assemble.c', 'stages/build.c', 'stages/claim.c', 'stages/cuda_work.c', 'stages/gpus.c',
    'stages/link.c', 'stages/load.c', 'stages/pack.c', 'stages/plan.c', 'stages/product.c',
    'stages/source.c', 'stages/translate.c',
    'headers/check.c', 'headers/errands.c', 'headers/known.c', 'headers/lookup.c',
    'headers/relay.c', 'headers/results.c', 'headers/twins.c',
    'headers/warm.c', 'headers/warm_sets.c', 'headers/warming.c',
    'jobs/crash.c', 'jobs/job.c', 'jobs/nvrtcs.c', 'jobs/offers.c', 'jobs/pool.c', 'jobs/queue.c',
    'jobs/run.c', 'jobs/sharing.c', 'jobs/tool.c', 'jobs/worker.c',
    'farm/address.c', 'farm/events.c', 'farm/farm.c', 'farm/link.c', 'farm/room.c', 'farm/seal.c',
    'farm/stream.c', 'cache/cache.c', 'cache/catalog.c', 'cache/database.c', 'cache/filter.c',
    'cache/memo.c', 'cache/memory.c', 'cache/packing.c', 'cache/shelf.c', 'cache/store.c',
    dependencies: daemon_dependencies))
jitd_sources = files('main.c')

# What the worker and the loader share.
tool_core = declare_dependency(
  dependencies: [formats, libelf],
  link_with: static_library(
    'tool', 'worker/cubin.c', 'worker/parent.c', 'worker/serve.c',
    dependencies: [protocol, libelf]))

worker_sources = files(
  'worker/files.c', 'worker/frontend.c', 'worker/heap.c', 'worker/host.c', 'worker/main.c',
  'worker/occupancy.c', 'worker/ptx.c', 'worker/ptx_log.c', 'worker/reach.c',
  'worker/source_text.c', 'worker/toolkit.c', 'worker/translate.c',
  'worker/binary.c', 'worker/library.c', 'worker/link.c', 'worker/pack.c')
sandbox = declare_dependency(sources: 'worker/sandbox.c', dependencies: dependency('libseccomp'))
macro_reading = declare_dependency(sources: ['worker/macros.c', 'worker/pastes.c',
                                             'worker/tokens.c'])
worker_dependencies = [sandbox, macro_reading, tool_core, cuda_headers, threads,
                       dependency('libzstd'), dependency('liblz4')]
# Without relocations, 5 MB of the compiler's tables stay clean pages that all workers share.
# Later releases than 13.0 need the C++ library.
worker_link_args = [cuda['libnvptxcompiler_static.a'], '-lstdc++', '-lm', '-no-pie',
                    '-Wl,--wrap=sysconf']
# NVRTC must find the worker's own versions of these.
foreach name : ['fopen', 'fopen64', '__xstat', '_IO_getc', 'getc', 'getcwd', 'mkstemp', 'mmap', 'ctime']
  worker_link_args += '-Wl,--export-dynamic-symbol=' + name
endforeach

driver = declare_dependency(
  dependencies: [protocol, cuda_headers],
  link_with: static_library('driver', 'loader/driver.c', dependencies: [protocol, cuda_headers]))
loader_sources = files('loader/main.c', 'loader/nvml.c', 'loader/report.c')
