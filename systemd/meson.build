unit_places = {'bindir': get_option('prefix') / get_option('bindir'),
               'sysconfdir': get_option('prefix') / get_option('sysconfdir')}
configure_file(input: 'jitd.service.in', output: 'jitd.service', configuration: unit_places,
               install_dir: 'lib/systemd/system')
install_data('jitd.socket', install_dir: 'lib/systemd/system')
install_data(configure_file(input: 'user-jitd.service.in', output: 'user-jitd.service',
                            configuration: unit_places),
             'user-jitd.socket', rename: ['jitd.service', 'jitd.socket'], install_dir: 'lib/systemd/user')
install_data('jitd.sysusers', rename: 'jitd.conf', install_dir: 'lib/sysusers.d')

# The settings file is made from the daemon's own table. An administrator's copy is never replaced.
settings_file = custom_target(output: 'jitd.conf', command: [jitd, '--print-config'], capture: true,
                              install: true, install_dir: get_option('datadir') / 'jitd')
meson.add_install_script(
  'sh', '-c', 'mkdir -p "$DESTDIR$1" && { [ -e "$DESTDIR$1/jitd.conf" ] || cp "$0" "$DESTDIR$1"; }',
  settings_file, unit_places['sysconfdir'] / 'jitd')
