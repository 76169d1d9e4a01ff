daemon_dependencies = [protocol, threads, dependency('libuv', version: '>=1.44'),
                       dependency('sqlite3'), dependency('libzstd'), dependency('inih')]
daemon_core = declare_dependency(
  dependencies: daemon_dependencies,
  link_with: static_library(
    'daemon',
    'channel.c', 'counters.c', 'log.c', 'settings.c', 'task.c',
    'server/admin.c', 'server/call.c', 'server/compile.c', 'server/connection.c',
    'server/reply.c', 'server/server.c',
    'stages/assemble.c', 'stages/build.c', 'stages/context.c', 'stages/gpus.c', 'stages/load.c',
    'stages/source.c',
    'jobs/job.c', 'jobs/pool.c', 'jobs/queue.c', 'jobs/run.c', 'jobs/tool.c', 'jobs/worker.c',
    'cache/cache.c', 'cache/database.c', 'cache/memory.c', 'cache/packing.c', 'cache/store.c',
    'cache/entry.c', 'cache/memo.c',
    dependencies: daemon_dependencies))
jitd_sources = files('main.c')

# What the worker and the loader share.
tool_core = declare_dependency(
  dependencies: [protocol, libelf],
  link_with: static_library(
    'tool', 'cache/entry.c', 'worker/cubin.c', 'worker/parent.c', 'worker/serve.c',
    dependencies: [protocol, libelf]))

worker_sources = files('worker/host.c', 'worker/main.c', 'worker/occupancy.c', 'worker/ptx.c',
                       'worker/ptx_log.c', 'worker/source_text.c')
worker_dependencies = [tool_core, cuda_headers, threads, cc.find_library('m')]
# Without relocations, 5 MB of the compiler's tables stay clean pages that all workers share.
worker_link_args = [cuda['libnvptxcompiler_static.a'], '-lm', '-no-pie', '-Wl,--wrap=sysconf']

driver = declare_dependency(
  dependencies: [protocol, cuda_headers],
  link_with: static_library('driver', 'loader/driver.c', dependencies: [protocol, cuda_headers]))
loader_sources = files('loader/main.c', 'loader/nvml.c', 'loader/report.c')
