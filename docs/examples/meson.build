# A project of its own: the same as CMakeLists.txt, with Meson.
project('jitd-examples', 'c', default_options: ['c_std=gnu2x'])

executable('compile', 'compile.c', dependencies: dependency('jitd'))

scale_fatbin = custom_target(
  input: 'kernels/scale.cu', output: 'scale_fatbin.c', depfile: 'scale_fatbin.d',
  command: [find_program('jitctl'), 'compile', '@INPUT@', '--arch', 'sm_80,sm_90', '--emit', 'fatbin',
            '--fallback-ptx', '--load', 'never', '--c-array', 'scale_fatbin', '-o', '@OUTPUT@',
            '--depfile', '@DEPFILE@'])
executable('embedded', 'embedded.c', scale_fatbin)
