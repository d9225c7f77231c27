// Run-length decoding in the PackBits form: n >= 0 copies n + 1 words, n < 0 repeats one 1 - n times.
void main() {
  while (1) {
    int8_t n = in();
    if (n >= 0) {
      do out(in()); while (n--);
    } else if (n != -128) {
      int word = in();
      for (int i = n; i <= 0; i++) out(word);
    }
  }
}
