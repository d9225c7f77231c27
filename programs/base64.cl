// Base64 of a length-prefixed byte string.
const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void main() {
  for (int left = in(); left > 0; left -= 3) {
    uint32_t group = 0;
    for (int i = 0; i < 3; i++) group = group << 8 | (i < left ? (uint8_t)in() : 0);
    for (int i = 0; i < 4; i++) out(i <= left ? alphabet[group >> (18 - 6 * i) & 63] : '=');
  }
}
