// Speck32/64 encryption: four key words, then blocks of two words.
uint16_t keys[22];

uint16_t left(uint16_t x, int n) { return x << n | x >> (16 - n); }

void main() {
  uint16_t k = in(), l[3];
  for (int i = 0; i < 3; i++) l[i] = in();
  for (int i = 0; i < 22; i++) {
    keys[i] = k;
    uint16_t next = (k + left(l[0], 9)) ^ i;
    l[0] = l[1], l[1] = l[2], l[2] = next;
    k = left(k, 2) ^ next;
  }
  while (1) {
    uint16_t x = in(), y = in();
    for (int i = 0; i < 22; i++) {
      x = (left(x, 9) + y) ^ keys[i];
      y = left(y, 2) ^ x;
    }
    out(x);
    out(y);
  }
}
