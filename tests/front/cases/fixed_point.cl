// in: 24576 -1 -3
// out: 24576 36864 -1 39321 -39321 0 2 2 -131072 1 -1 -49152 6144 98304 24576 8192 12288 5461 40960 1 -8192
fix4_t half(fix4_t x) { return x * 0.5; }
const fix17_t ties[] = {0.25, 0.75, 1.25};

void main() {
  fix4_t x = in(), tiny;
  tiny = in();
  int n = in();
  out(x); out(x * x); out(tiny * 0.5); out(x / 0.625); out(-x / 0.625);
  for (int i = 0; i < 3; i++) out(ties[i]);
  fix2_t least = -2;
  out(least); out((int)x); out((int)-x); out((fix4_t)n); out((fix6_t)x); out((fix2_t)x);
  out(reinterpret(int, x)); out(reinterpret(fix4_t, 8192)); out(half(x)); out((fix4_t)(1.0 / 3));
  out(x + 1); out(x > 1.25);
  x = n > 0 ? 0.5 : -0.5;
  out(x);
}
