// The Walsh-Hadamard transform of each block of 16 samples.
void main() {
  while (1) {
    int x[16];
    for (int i = 0; i < 16; i++) x[i] = (int16_t)in() >> 3;
    for (int half = 1; half < 16; half *= 2)
      for (int i = 0; i < 16; i++)
        if (!(i & half)) {
          int a = x[i], b = x[i + half];
          x[i] = a + b;
          x[i + half] = a - b;
        }
    for (int i = 0; i < 16; i++) out(x[i]);
  }
}
