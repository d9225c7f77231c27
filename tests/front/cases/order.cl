// in: 9 2 7 1 5 0 10 3
// out: 7 7 5 7 0 0 0 1 5
int a[2];
int minus(int x, int y) { return x - y; }

void main() {
  out(in() - in());
  a[in()] = in();  // the value is read first
  out(a[1]);
  a[in()] += in();
  out(a[0]);
  out(minus(in(), in()));
  for (int i = 0; i < 2; i++) {
    int zero, zeros[2];
    out(zero + zeros[1]);
    zero = zeros[1] = 5;
  }
  for (int i = 0; i < 2; i++)
    switch (i) {
      case 1: int skipped = 4;
      case 0: out(skipped >> 2);
    }
  int to = to + 5;
  out(to);
}
