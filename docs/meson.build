# The man pages are made from the manual.
man_pages = []
if find_program('lowdown', required: false).found()
  foreach name, page : {
    'jitctl.1': ['compile CUDA kernels through jitd',
                 files('jitctl.md', 'cache.md', 'drop-ins.md', 'options.md', 'tvm.md')],
    'libjitd.3': ['client library of jitd', files('library.md')],
    'jitd.conf.5': ['settings of jitd', files('settings.md') + [settings_file]],
    'jitd-protocol.7': ['the socket of jitd', files('protocol.md')],
    'jitd.8': ['CUDA compile daemon', files('daemon.md', 'service.md', 'farm.md', 'security.md')],
  }
    man_pages += custom_target(
      input: page[1], output: name, capture: true, install: true,
      command: [find_program('man.sh'), name, meson.project_version(), page[0], '@INPUT@'],
      install_dir: get_option('mandir') / 'man' + name.split('.')[-1])
  endforeach
endif
