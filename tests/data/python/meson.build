foreach name : ['cuda_core_kernel', 'cupy_kernels', 'cupy_pipeline', 'torch_compile', 'torch_operators',
                'triton_autotune', 'triton_compile', 'triton_ptx', 'tvm_compile']
  test_data += fs.copyfile(name + '.py')
endforeach
