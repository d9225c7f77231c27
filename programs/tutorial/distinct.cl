// Counts the different octal digits of each input.
void main() {
  while (1) {
    bool seen[8] = {0};
    int x = in(), count = 0;
    for (int k = 0; k < 6; k++) {
      count += !seen[x & 7];
      seen[x & 7] = 1;
      x >>= 3;
    }
    out(count);
  }
}
