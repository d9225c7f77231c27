// Escape times of points of the complex plane, each given as two raw fixed-point words.
#define LIMIT 40

int escape_time(fix6_t cx, fix6_t cy) {
  fix6_t x = 0, y = 0;
  for (int n = 0; n < LIMIT; n++) {
    fix6_t xx = x * x, yy = y * y;
    if (xx > 4.0 || yy > 4.0 || xx + yy > 4.0) return n;
    y = (x + x) * y + cy;
    x = xx - yy + cx;
  }
  return LIMIT;
}

void main() {
  while (1) {
    fix6_t x = in();
    fix6_t y = in();
    out(escape_time(x, y));
  }
}
