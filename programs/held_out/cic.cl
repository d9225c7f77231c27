// A three-stage integrator-comb filter that decimates by four.
void main() {
  int32_t sums[3], delayed[3];
  while (1) {
    for (int n = 0; n < 4; n++) {
      int32_t x = (int16_t)in();
      for (int i = 0; i < 3; i++) x = sums[i] += x;
    }
    int32_t y = sums[2];
    for (int i = 0; i < 3; i++) {
      int32_t difference = y - delayed[i];
      delayed[i] = y;
      y = difference;
    }
    out(y >> 6);
  }
}
