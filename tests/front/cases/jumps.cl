// in: 3 7 12 0
// out: 13 -1 6 34 12 10 99
// portable
int find(int wanted) {
  for (int i = 1; i < 4; i++)
    for (int j = 1; j < 5; j++) {
      if (j < i) continue;
      if (i * j == wanted) return 10 * i + j;
      if (i * j > wanted || j == 9) break;
    }
  return -1;
}

int main(void) {
  int n;
  while ((n = in()) != 0 && n < 100) {
    out(find(n));
    do {
      if (n & 1) continue;
      if (n == 8) break;
      out(n);
    } while (n-->6);
  }
  out(99);
  return 0;
}
