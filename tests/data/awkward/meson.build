foreach name : [
  'accent_comment.ptx',
  'accent_path.ptx',
  'bom.cu',
  'bom.ptx',
  'endless_inlining.cu',
  'endless_macro.cu',
  'endless_unroll.cu',
  'latin1_warning.cu',
  'memory_array.cu',
  'memory_array.ptx',
  'memory_registers.ptx',
  'memory_templates.cu',
  'spills.ptx',
  'trailing_nul.ptx',
  'utf16.cu',
]
  test_data += fs.copyfile(name)
endforeach
