struct Parts {
  int head[100], tail[100];
};

int main(void) {
  struct Parts s;
#pragma omp target map(tofrom : s.head, s.tail[0:3])
  s.head[0] = s.tail[0] = 1;
}
