// in: 131071 -1
// out: -131072 0 1 1 0 1 0 131071 -1 1 2 3 14 1 0 255 -128 1 0 3
typedef enum { OFF, ON } size_t;  // a standard name may be given a new meaning
const int N = 3;
int32_t wide[N][2];

void main() {
  int most = in(), minus_one = in();
  out(most + 1); out(minus_one < 1u); out(minus_one < 1l); out(most + 1l > 0); out(most + 1 > 0);
  out(minus_one == 0x3ffff); out(minus_one == 262143); out((unsigned)minus_one >> 1); out(minus_one >> 17);
  out(sizeof 131071); out(sizeof 131072); out(sizeof (int) + 2); out(sizeof wide + sizeof wide[9][9]);
  bool b = 256;
  uint8_t u = 255;
  int8_t s = 127;
  out(b); out(++u); out(u -= 1); out(s += 1); out((uint8_t)minus_one + 1 == 256);
  out(N > 5 && wide[7][0] / 0); out(N ? N : 1 << 99);
}
