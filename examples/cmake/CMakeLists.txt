cmake_minimum_required(VERSION 3.18)

# "80" builds PTX beside the machine code, and the emulator runs the PTX. "80-real" has none.
set(CMAKE_CUDA_ARCHITECTURES 80 CACHE STRING "GPUs to build for")
project(kernels LANGUAGES CUDA)

# These give a finding its line: -lineinfo in a kernel, -g on the host.
add_compile_options(-lineinfo -g)

add_library(kernels src/saxpy.cu src/sum.cu)
target_include_directories(kernels PUBLIC src)

add_executable(kernel_tests tests/kernel_tests.cu)
target_link_libraries(kernel_tests kernels)

enable_testing()
foreach(test saxpy sum)
  add_test(NAME ${test} COMMAND kernel_tests ${test})
endforeach()
