cmake_minimum_required(VERSION 3.20)
project(jitd_examples C)
find_package(jitd 0.1 REQUIRED)

add_executable(compile compile.c)
target_link_libraries(compile PRIVATE jitd::jitd)
