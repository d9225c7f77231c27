// XTEA encryption: a 128-bit key, then 64-bit blocks, all as 16-bit halves, high half first.
#include <stdint.h>

uint32_t key[4];

uint32_t read32(void) {
  uint32_t high = (uint16_t)in();
  return high << 16 | (uint16_t)in();
}

void write32(uint32_t x) {
  out(x >> 16);
  out(x & 0xFFFF);
}

int main(void) {
  for (int i = 0; i < 4; i++) key[i] = read32();
  for (;;) {
    uint32_t left = read32(), right = read32(), sum = 0;
    for (int round = 0; round < 32; round++) {
      left += ((right << 4 ^ right >> 5) + right) ^ (sum + key[sum & 3]);
      sum += 0x9E3779B9;
      right += ((left << 4 ^ left >> 5) + left) ^ (sum + key[sum >> 11 & 3]);
    }
    write32(left);
    write32(right);
  }
}
