foreach part : ['nvcc', 'cuobjdump', 'nvdisasm']
  if part not in cuda
    error(f'The tests need the toolkit\'s @part@. Run ./dev toolkit, or pass -Dtests=disabled.')
  endif
endforeach
subdir('data')

toolkit_path = []
foreach part : ['ptxas', 'nvcc', 'cuobjdump', 'nvdisasm']
  toolkit_path += fs.parent(cuda[part])
endforeach
test_environment = environment({'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1'})
test_environment.prepend('PATH', toolkit_path)
nvrtc_libraries = fs.parent(cuda['libnvrtc.so.13'])
nvrtc_places = ['-DCOMPLETION="@0@"'.format(meson.project_source_root() / 'client/completion'),
                '-DOTHER_RELEASES="@0@"'.format(meson.project_source_root() / '.toolkit/other'),
                '-DNVRTC_HEADERS="@0@"'.format(fs.parent(cuda['nvrtc.h'])),
                f'-DNVRTC_LIBRARIES="@nvrtc_libraries@"']
plain = declare_dependency(
  dependencies: protocol,
  link_args: [cuda['libnvrtc.so.13'],  '-Wl,--disable-new-dtags'],
  link_with: static_library('plain', 'support/plain.c', c_args: nvrtc_places,
                            dependencies: [protocol, cuda_headers]))
# The toolkit's wheels have no libcuda to link with, so the example gets one with only its names.
driver_stub = declare_dependency(link_args: '-Wl,--no-as-needed', sources: custom_target(
  input: '../docs/examples/launch.c', output: 'libcuda-stub.so',
  command: [find_program('support/stub.sh'), '@OUTPUT@', cc.cmd_array()[-1], cuda_flags,
            '-I' + meson.project_source_root() / 'include', '@INPUT@']))
programs = [jitd, worker, loader, jitctl, libjitd, dropins, settings_file,
            shared_module('faults', 'support/faults.c', include_directories: includes,
                          override_options: ['b_sanitize=none']),
            executable('nvrtc-linked', 'support/nvrtc_user.c', c_args: '-DLINKED',
                       dependencies: [threads, cuda_headers], link_args: cuda['libnvrtc.so.13'],
                       build_rpath: nvrtc_libraries),
            executable('nvrtc-opened', 'support/nvrtc_user.c', dependencies: [threads, cuda_headers]),
            executable('plain-nvrtc', 'support/plain_main.c', dependencies: plain,
                       build_rpath: nvrtc_libraries),
            executable('plain-link', 'support/plain_link.c', dependencies: [plain, cuda_headers],
                       link_args: cuda['libnvJitLink.so.13'],
                       build_rpath: nvrtc_libraries + ':' + fs.parent(cuda['libnvJitLink.so.13'])),
            executable('example-launch', '../docs/examples/launch.c', include_directories: includes,
                       link_with: libjitd, dependencies: [cuda_headers, driver_stub])]

harness = declare_dependency(
  dependencies: [client_core, threads],
  link_with: static_library('harness', 'support/harness.c', 'support/hosts.c', 'support/raw.c', dependencies: client_core))
test_frame = declare_dependency(
  dependencies: [harness, check, libelf],
  link_whole: static_library('frame', 'support/caller.c', 'support/test.c', 'support/tree.c',
                             dependencies: [harness, check, libelf]))

gpu_frame = declare_dependency(dependencies: driver, sources: 'gpu/gpu.c')

suites = {
  'unit/cache': [daemon_core],
  'unit/filter': [daemon_core],
  'unit/framing': [],
  'unit/includes': [macro_reading],
  'unit/options': [],
  'integration/jitctl': [],
  'integration/batch': [],
  'integration/entries': [],
  'integration/insight': [],
  'integration/jobs': [],
  'integration/library': [],
  'integration/headers': [],
  'integration/warm': [],
  'integration/nvrtc': [],
  'integration/dropin_nvrtc': [],
  'integration/dropin_nvcc': [dropin_core],
  'integration/dropin_ptxas': [],
  'integration/claims': [],
  'integration/farm': [],
  'integration/faults': [],
  'integration/isolation': [sandbox],
  'integration/limits': [],
  'integration/service': [daemon_core],
  'integration/protocol': [],
  'integration/ptxas': [],
  'integration/link': [],
  'integration/tvm': [],
  'gpu/driver': [gpu_frame],
  'gpu/load': [gpu_frame],
  'gpu/frameworks': [gpu_frame],
}
# A sanitized library cannot be loaded by plain programs.
if get_option('b_sanitize') == 'none'
  suites += {'integration/frameworks': []}
endif
foreach name, extra : suites
  program = executable(name.replace('/', '-'), name + '.c', c_args: nvrtc_places,
                       dependencies: [test_frame] + extra)
  test(fs.name(name), program, suite: fs.parent(name), env: test_environment, timeout: 900,
       depends: programs + test_data, is_parallel: not name.startswith('gpu'))
endforeach

# A sanitized library cannot be loaded by the plain programs that this one builds.
if get_option('b_sanitize') == 'none'
  test('install', find_program('integration/install.sh'), suite: 'integration', timeout: 300,
       env: test_environment,
       args: [meson.project_source_root(), meson.project_build_root()], depends: programs + man_pages)
endif
# Only for the linters: the installation's test builds and runs these.
static_library('examples', '../docs/examples/compile.c', '../docs/examples/embedded.c',
               include_directories: includes)

bench_sources = []
foreach name : ['batch', 'cuda', 'cupy', 'dropin', 'echo', 'farm', 'growth', 'hit', 'idle', 'interfaces', 'link',
                'main', 'miss', 'tenfold', 'tvm']
  bench_sources += 'bench' / name + '.c'
endforeach
bench = executable('jitd-bench', bench_sources,
                   c_args: '-DTOOLKIT_BIN="@0@"'.format(fs.parent(cuda['ptxas'])),
                   dependencies: [harness, driver, plain, daemon_core], build_rpath: nvrtc_libraries)

subdir('fuzz')
