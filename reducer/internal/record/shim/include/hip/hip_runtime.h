// For building HIP programs without ROCm, to run under gpu-reduce record --no-gpu.
#pragma once
#define GPU(name) hip##name
#include "../gpu_reduce_host.h"
#include "../gpu_reduce_device.h"

#define HIP_SYMBOL(name) name
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define hipLaunchKernelGGL(kernel, grid, block, shared, stream, ...) (kernel)<<<grid, block, shared, stream>>>(__VA_ARGS__)
