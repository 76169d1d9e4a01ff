project('jitd', 'c', version: '0.1.0', meson_version: '>=1.0',
        # gnu2x is meson 1.0's name for C23.
        default_options: ['c_std=gnu2x', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
if cc.version().version_compare(cc.get_id() == 'clang' ? '<22' : '<16')
  error('jitd needs GCC 16 or Clang 22, and this is @0@ @1@. Name another in CC.'.format(
    cc.get_id(), cc.version()))
endif
fs = import('fs')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-Wshadow', '-Wformat-security', '-Wvla', '-Wmissing-prototypes', '-Wno-missing-field-initializers',
  '-fstack-protector-strong', '-fno-semantic-interposition', '-ffunction-sections', '-fdata-sections',
  language: 'c')
# Linkers differ in whether LD_LIBRARY_PATH comes before a program's own run path.
add_project_link_arguments('-Wl,--gc-sections,--enable-new-dtags', language: 'c')

# --- The CUDA toolkit. Its parts may lie in several folders. ---

cuda_roots = get_option('cuda')
if cuda_roots.length() == 0
  cuda_roots = [meson.project_source_root() / '.toolkit/cuda']
  cuda_roots += run_command('printenv', 'CUDA_HOME', check: false).stdout().split()
  nvcc_on_path = find_program('nvcc', required: false)
  if nvcc_on_path.found()
    cuda_roots += fs.parent(fs.parent(nvcc_on_path.full_path()))
  endif
  cuda_roots += '/usr/local/cuda'
endif

cuda = {}
cuda_header_names = ['cuda.h', 'nvPTXCompiler.h', 'nvrtc.h', 'nvJitLink.h', 'nvFatbin.h']
cuda_libraries = {'NVRTC': 'libnvrtc.so.13', 'NVJITLINK': 'libnvJitLink.so.13',
                  'NVFATBIN': 'libnvfatbin.so.13'}
cuda_needed = cuda_header_names + ['libnvptxcompiler_static.a', 'ptxas']
foreach name, library : cuda_libraries
  cuda_needed += library
endforeach
foreach part : cuda_needed + ['nvcc', 'cuobjdump', 'nvdisasm']
  foreach root : cuda_roots
    foreach folder : ['bin', 'include', 'lib64', 'lib', 'targets/x86_64-linux/include',
                      'targets/x86_64-linux/lib']
      if part not in cuda and fs.is_file(root / folder / part)
        cuda += {part: root / folder / part, part + ':root': root}
      endif
    endforeach
  endforeach
endforeach
foreach part : cuda_needed
  if part not in cuda
    error(f'The CUDA toolkit has no @part@. Run ./dev toolkit, or pass -Dcuda=FOLDER.')
  endif
endforeach
cuda_flags = []
foreach name : cuda_header_names
  cuda_flags += '-isystem' + fs.parent(cuda[name])
endforeach
cuda_headers = declare_dependency(compile_args: cuda_flags)

# nvPTXCompiler cannot list its targets, but the ptxas of the same release does.
ptx_targets = []
ptxas_words = run_command(cuda['ptxas'], '--help', check: true).stdout().split('\'')
foreach length : [2, 3]
  foreach word : ptxas_words
    number = word.substring(3).strip('af')
    if word.startswith('sm_') and word not in ptx_targets and (number.to_int() >= 100) == (length == 3)
      ptx_targets += word
    endif
  endforeach
endforeach

# Programs find each other by relative paths, so an installation can be moved.
places = {}
foreach name, ends : {'BIN_TO_LIBEXEC': ['bindir', 'libexecdir'], 'LIB_TO_BIN': ['libdir', 'bindir'],
                      'BIN_TO_LIB': ['bindir', 'libdir'], 'LIB_TO_INCLUDE': ['libdir', 'includedir']}
  places += {name: run_command('realpath', '-sm', '--relative-to',
                               get_option('prefix') / get_option(ends[0]),
                               get_option('prefix') / get_option(ends[1]),
                               check: true).stdout().strip()}
endforeach

config = configuration_data()
config.set_quoted('JITD_VERSION', meson.project_version())
config.set_quoted('BIN_TO_LIBEXEC', places['BIN_TO_LIBEXEC'] / 'jitd')
config.set_quoted('BIN_TO_LIB', places['BIN_TO_LIB'])
config.set_quoted('LIB_TO_BIN', places['LIB_TO_BIN'])
foreach name, library : cuda_libraries
  config.set_quoted(name + '_ROOT', cuda[library + ':root'])
endforeach
config.set_quoted('PTX_COMPILER_TARGETS', ' '.join(ptx_targets))
# Unlike fs.hash(), this makes meson configure again when the library changes.
config.set_quoted('PTX_COMPILER_SHA256', run_command(
  'sha256sum', files(cuda['libnvptxcompiler_static.a']), check: true).stdout().split()[0])
# The workers stand in for this ptxas only if it is the same build as their library.
ptx_builds = run_command('grep', '-aohm1', 'V[0-9]*[.][0-9]*[.][0-9]*', cuda['ptxas'],
                         cuda['libnvptxcompiler_static.a'], env: {'LC_ALL': 'C'},
                         check: false).stdout().split()
config.set_quoted('PTXAS_SHA256', ptx_builds.length() < 2 or ptx_builds[0] != ptx_builds[-1] ? '' :
                  run_command('sha256sum', files(cuda['ptxas']), check: true).stdout().split()[0])
microhttpd = dependency('libmicrohttpd', required: false)
config.set10('HAS_MICROHTTPD', microhttpd.found())
configure_file(output: 'config.h', configuration: config)

# --- Libraries and programs. All land at the top of the build folder. ---

includes = include_directories('.', 'include')
jansson = dependency('jansson')
nettle = dependency('nettle')
libelf = dependency('libelf')
threads = dependency('threads')
cc.has_header('uthash.h', required: true)
cc.has_header('xxhash.h', required: true)

subdir('protocol')
subdir('daemon')
subdir('client')

# Loading these two is a tenth of a hit in a program that starts for each call.
quick_start = []
foreach name : get_option('static_clients') ? ['jansson', 'nettle'] : []
  quick_start += cc.find_library(name, static: true, required: false)
endforeach

libexec = get_option('libexecdir') / 'jitd'
jitd = executable('jitd', jitd_sources, dependencies: daemon_core, install: true)
worker = executable('jitd-worker', worker_sources, dependencies: worker_dependencies,
                    link_args: worker_link_args, install: true, install_dir: libexec)
loader = executable('jitd-loader', loader_sources, dependencies: [driver, tool_core],
                    install: true, install_dir: libexec)
jitctl = executable('jitctl', jitctl_sources, dependencies: [quick_start, dropin_core], install: true)
libjitd = shared_library('jitd', link_whole: client_library, dependencies: protocol,
                         link_args: '-Wl,--version-script=' + libjitd_map, link_depends: libjitd_map,
                         version: meson.project_version(), soversion: 0, install: true)

# What is preloaded goes into programs that have no sanitizer.
dropins = [
  shared_module('jitd-preload', preload_sources, include_directories: includes,
                dependencies: cuda_headers, gnu_symbol_visibility: 'hidden',
                link_args: '-Wl,--version-script=' + preload_map, link_depends: preload_map,
                override_options: ['b_sanitize=none'], install: true),
  shared_module('jitd-trace', trace_sources, include_directories: includes,
                gnu_symbol_visibility: 'hidden', override_options: ['b_sanitize=none'], install: true),
  shared_module('jitd-nvrtc', nvrtc_sources, dependencies: dropin_core,
                link_args: '-Wl,--version-script=' + nvrtc_map, link_depends: nvrtc_map,
                install: true),
]

foreach name : ['nvcc', 'ptxas']
  dropins += executable('jitd-' + name, 'client/dropin/tool/main.c', c_args: f'-DTOOL=@name@_tool',
                        dependencies: [quick_start, dropin_core], install: true)
endforeach

install_headers('include/jitd.h', 'include/jitd_cuda.h')
import('pkgconfig').generate(name: 'jitd', version: meson.project_version(),
                             description: 'Client library of jitd, the CUDA compile daemon',
                             libraries: ['-L${libdir}', '-ljitd'])
foreach name : ['jitdConfig.cmake', 'jitdConfigVersion.cmake']
  configure_file(input: 'client/lib' / name + '.in', output: name, format: 'cmake@',
                 configuration: places + {'VERSION': meson.project_version()},
                 install_dir: get_option('libdir') / 'cmake/jitd')
endforeach

subdir('systemd')
subdir('docs')

check = dependency('check', required: get_option('tests'))
if check.found()
  subdir('tests')
endif
