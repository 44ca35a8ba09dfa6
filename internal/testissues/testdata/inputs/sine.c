double tone(double phase) {
  double twice = 2 * phase;
  return __builtin_sin(twice);
}
