test_data = []
foreach name : ['saxpy.ptx', 'features.cu', 'gemm.cu', 'many.cu', 'saxpy.cu', 'softmax.cu', 'sort.cu',
                'attention.cu', 'spectrum.cu']
  test_data += fs.copyfile(name)
endforeach

foreach name, arch : {'features': 'sm_80', 'many': 'sm_90', 'softmax': 'sm_90', 'sort': 'sm_90'}
  test_data += custom_target(input: name + '.cu', output: name + '.ptx', build_by_default: true,
                             command: [cuda['nvcc'], '-ptx', '-arch', arch, '@INPUT@', '-o', '@OUTPUT@'])
endforeach

subdir('awkward')
subdir('python')
