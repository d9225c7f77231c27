// in: 0 1 2 3 4 5 6 7 8 9 10 12 -1
// out: 3012 1015 1002 1012 2012 3008 3016 3032 3000 3012 1012 3012
// portable
int weight(int x) {
  switch (x) {
    case 1: case 2: case 3: case 12: return 10;
    case 'a' - 93: return 20;
  }
  return 30;
}

void main() {
  for (;;) {
    int x = in(), y = 0;
    switch (x) {
      case 1: y += 1;
      case 2: y += 2; if (x == 2) break;
      default: y += 4;
      case 5: y += 8; break;
      case 6: continue;
      case 7: { int z = 16; y = z; break; }
      case 8: for (;;) if (++y == 3) break;
      case 9: switch (y) case 3: y = 32;
    }
    out(y + 100 * weight(x));
  }
}
