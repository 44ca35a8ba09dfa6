// The second kernel faults on the index that the first has left.
__global__ void choose(int *index, int base, int step) { *index = base + step; }
__global__ void mark(const int *index, int *marks) { marks[*index] = 1; }

int main() {
  int *index, *marks;
  cudaMalloc(&index, sizeof(int));
  cudaMalloc(&marks, 10 * sizeof(int));
  choose<<<1, 1>>>(index, 7, 3);
  mark<<<1, 1>>>(index, marks);
  return cudaDeviceSynchronize();
}
