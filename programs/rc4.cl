// RC4: a key length, the key's bytes, then the bytes to encrypt.
uint8_t state[256], key[16];

void swap(int i, int j) {
  uint8_t held = state[i];
  state[i] = state[j];
  state[j] = held;
}

void main() {
  int length = in();
  for (int i = 0; i < length; i++) key[i] = in();
  for (int i = 0; i < 256; i++) state[i] = i;
  uint8_t i = 0, j = 0;
  for (int n = 0; n < 256; n++) {
    j += state[n] + key[n % length];
    swap(n, j);
  }
  j = 0;
  while (1) {
    uint8_t byte = in();
    j += state[++i];
    swap(i, j);
    out(byte ^ state[(state[i] + state[j]) & 255]);
  }
}
