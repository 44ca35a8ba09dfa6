#include "standin.h"

int allocate(void **address, size_t size) {
  struct message reply = ask(REQUEST(ALLOCATE, size), NULL, NULL);
  *address = (void *)reply.values[1];
  return reply.values[0];
}

int allocate_mapped(void **address, size_t size) {
  // The padding keeps the end of one allocation from being the start of the next.
  enum { ALIGNMENT = 256 };
  if (size > DEVICE_MEMORY || posix_memalign(address, ALIGNMENT, size + ALIGNMENT)) return OUT_OF_MEMORY;
  memset(*address, 0, size);
  return TELL(TRACK, U(*address), size);
}

// Mapped memory stays allocated, so that its address never comes to mean another object.
int release(void *address) { return address ? TELL(FREE, U(address)) : 0; }

int find_symbol(void **address, size_t *size, const void *module, const void *shadow, const char *name) {
  struct message reply = ask(REQUEST(SYMBOL, U(module), U(shadow)), name, NULL);
  if (address) *address = (void *)reply.values[1];
  if (size) *size = reply.values[2];
  return reply.values[0];
}

// The attributes are numbered as in CUDA.
int device_attribute(int *value, int attribute) {
  switch (attribute) {
  case 1: case 2: case 3: *value = MAX_THREADS; break;
  case 4: *value = 64; break;
  case 5: *value = INT32_MAX; break;
  case 6: case 7: *value = 65535; break;
  case 8: case 97: *value = MAX_SHARED; break;
  case 10: *value = ask(REQUEST(WARP_SIZE, 0), NULL, NULL).values[1]; break;
  case 16: *value = MULTIPROCESSORS; break;
  case 39: *value = 2 * MAX_THREADS; break; // in a multiprocessor
  case 75: *value = 9; break;               // compute capability 9.0
  default: *value = 0;
  }
  return 0;
}

const char *error_text(int status) {
  switch (status) {
  case 0: return "no error";
  case INVALID_VALUE: return "invalid argument";
  case OUT_OF_MEMORY: return "out of memory";
  case 9: return "invalid configuration argument";
  case INVALID_DEVICE: return "invalid device ordinal";
  case 500: return "named symbol not found";
  case 700: return "an illegal memory access was encountered";
  case 710: return "device-side assert triggered";
  case 716: return "misaligned address";
  case 719: return "unspecified launch failure";
  case NOT_SUPPORTED: return "operation not supported";
  default: return "unknown error";
  }
}
