struct Pair { int first; float second; };

extern "C" __attribute__((global)) void fill(Pair *pairs, int count) {
  for (int i = 0; i < count; i++)
    pairs[i].second = i * 0.5f;
}
