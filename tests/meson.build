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
nvrtc_places = ['-DNVRTC_HEADERS="@0@"'.format(fs.parent(cuda['nvrtc.h'])),
                f'-DNVRTC_LIBRARIES="@nvrtc_libraries@"']
plain = declare_dependency(
  dependencies: protocol,
  link_args: [cuda['libnvrtc.so.13'], '-Wl,-rpath,' + nvrtc_libraries, '-Wl,--disable-new-dtags'],
  link_with: static_library('plain', 'support/plain.c', c_args: nvrtc_places,
                            dependencies: [protocol, cuda_headers]))
programs = [jitd, worker, loader, jitctl, libjitd,
            executable('plain-nvrtc', 'support/plain_main.c', dependencies: plain)]

harness = declare_dependency(
  dependencies: [client_core, threads],
  link_with: static_library('harness', 'support/harness.c', 'support/raw.c', dependencies: client_core))
test_frame = declare_dependency(
  dependencies: [harness, check, libelf],
  link_whole: static_library('frame', 'support/test.c', dependencies: [harness, check, libelf]))

foreach name, extra : {
  'unit/cache': [daemon_core],
  'unit/framing': [],
  'unit/options': [],
  'integration/jitctl': [],
  'integration/jobs': [],
  'integration/library': [],
  'integration/headers': [],
  'integration/nvrtc': [],
  'integration/protocol': [],
  'integration/ptxas': [],
  'gpu/load': [driver],
}
  program = executable(name.replace('/', '-'), name + '.c', c_args: nvrtc_places,
                       dependencies: [test_frame] + extra)
  test(fs.name(name), program, suite: fs.parent(name), env: test_environment, timeout: 900,
       depends: programs + test_data, is_parallel: not name.startswith('gpu'))
endforeach

# A sanitized library cannot be loaded by the plain programs that this one builds.
if get_option('b_sanitize') == 'none'
  test('install', find_program('integration/install.sh'), suite: 'integration', timeout: 300,
       args: [meson.project_source_root(), meson.project_build_root()], depends: programs)
endif
executable('example-compile', '../docs/examples/compile.c', include_directories: includes,
           link_with: libjitd)

bench = executable('jitd-bench', 'bench/main.c', 'bench/hit.c', 'bench/miss.c', 'bench/idle.c',
                   'bench/cuda.c',
                   c_args: '-DTOOLKIT_BIN="@0@"'.format(fs.parent(cuda['ptxas'])),
                   dependencies: [harness, driver, plain])

