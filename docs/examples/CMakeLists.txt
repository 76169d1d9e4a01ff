cmake_minimum_required(VERSION 4.4)
project(jitd_examples C)
set(CMAKE_C_STANDARD 23)
find_package(jitd 0.1 REQUIRED)

add_executable(compile compile.c)
target_link_libraries(compile PRIVATE jitd::jitd)

add_executable(embedded embedded.c)
jitd_add_kernels(embedded NAME scale_fatbin SOURCES kernels/scale.cu ARCH sm_80 sm_90 FALLBACK_PTX)
