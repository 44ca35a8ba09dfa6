// For building CUDA programs without a toolkit, to run under gpu-reduce record --no-gpu.
#pragma once
#define GPU(name) cuda##name
#include "gpu_reduce_host.h"
#include "gpu_reduce_device.h"
