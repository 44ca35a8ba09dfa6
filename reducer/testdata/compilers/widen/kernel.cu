extern "C" __attribute__((global)) void widen(const int *in, long long *out, float *scaled) {
  int unrelated = in[1] + 3;
  scaled[0] = scaled[0] * 1.1f + 0.3f;
  int q = in[2] / in[0];
  int sum = q + in[1];
  out[0] = sum;
  out[1] = unrelated;
}
