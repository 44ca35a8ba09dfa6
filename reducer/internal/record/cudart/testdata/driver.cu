#include "check.h"

#include <cuda.h>

static const char *caller = R"(
.version 7.0
.target sm_70
.address_size 64
.extern .func (.param .b32 r) twice(.param .b32 x);
.visible .global .align 4 .u32 offset = 1;
.visible .entry set(.param .u64 p, .param .u32 value) {
  .reg .b32 %r<4>;
  .reg .b64 %p;
  .param .b32 x;
  .param .b32 r;
  ld.param.u64 %p, [p];
  ld.param.u32 %r0, [value];
  st.param.b32 [x], %r0;
  call.uni (r), twice, (x);
  ld.param.b32 %r1, [r];
  ld.global.u32 %r2, [offset];
  add.u32 %r3, %r1, %r2;
  st.u32 [%p], %r3;
  ret;
})", *callee = R"(
.version 7.0
.target sm_70
.address_size 64
.visible .func (.param .b32 r) twice(.param .b32 x) {
  .reg .b32 %r<2>;
  ld.param.b32 %r0, [x];
  add.u32 %r1, %r0, %r0;
  st.param.b32 [r], %r1;
  ret;
})";

static CUmodule linked() {
  CUlinkState link;
  CUmodule module;
  void *image;
  OK(cuLinkCreate(0, nullptr, nullptr, &link));
  for (const char *text : {caller, callee}) OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)text, strlen(text) + 1, "", 0, nullptr, nullptr));
  OK(cuLinkComplete(link, &image, nullptr));
  OK(cuModuleLoadData(&module, image));
  OK(cuLinkDestroy(link));
  return module;
}

// Two mappings, side by side.
static CUdeviceptr mapped(size_t &granule) {
  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE}};
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr start;
  OK(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
  OK(cuMemAddressReserve(&start, 2 * granule, 0, 0, 0));
  for (size_t at : {granule, size_t(0)}) {
    CUmemGenericAllocationHandle handle;
    OK(cuMemCreate(&handle, granule, &properties, 0));
    OK(cuMemMap(start + at, granule, 0, handle, 0));
    OK(cuMemRelease(handle));
  }
  OK(cuMemSetAccess(start, 2 * granule, &access, 1));
  return start;
}

int main() {
  CUcontext context;
  OK(cuInit(0));
  OK(cuDevicePrimaryCtxRetain(&context, 0));
  OK(cuCtxSetCurrent(context));

  CUmodule module = linked();
  CUfunction set;
  CUdeviceptr offset;
  WANT(cuModuleGetFunction(&set, module, "other") == CUDA_ERROR_NOT_FOUND);
  OK(cuModuleGetFunction(&set, module, "set"));
  OK(cuModuleGetGlobal(&offset, nullptr, module, "offset"));
  OK(cuMemsetD32(offset, 100, 1));

  size_t granule, size = 12;
  CUdeviceptr start = mapped(granule);
  struct { CUdeviceptr p; int value; } args = {start + granule, 4};
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, &args, CU_LAUNCH_PARAM_END};
  OK(cuMemsetD8(start, 0, 2 * granule));
  OK(cuLaunchKernel(set, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  OK(cuMemUnmap(start, granule));
  WANT(fetch((int *)args.p) == 108);

  // The test has compiled this file's own kernel to a fat binary, in the working directory.
  CUfunction function;
  void *pointers[] = {&args.p, &args.value};
  WANT(cuModuleLoad(&module, "missing") == CUDA_ERROR_FILE_NOT_FOUND);
  OK(cuModuleLoad(&module, "driver.fatbin"));
  OK(cuModuleGetFunction(&function, module, "_Z3addPii"));
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, pointers, nullptr));
  WANT(fetch((int *)args.p) == 112);
}
