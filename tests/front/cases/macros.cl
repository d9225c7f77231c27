// in: 6
// out: 81 15 6 1 2 8 32767 2 -2048
// portable
#include <stdint.h>
#define SQUARE(x) ((x) * (x))
#define JOIN(a, b) a##b
#define QUOTE(x) #x
#define QUOTED(x) QUOTE(x)
#define CALL(f, ...) f(__VA_ARGS__)
#define SWAP(a, b) \
  do { int t = a; a = b; b = t; } while (0)
#define N 300
#if N * N * N > 1000000 && defined(SQUARE) && !defined MISSING
#define BIG 1
#elif 1 / 0
#else
#error can't be reached
#endif
int minus(int a, int b) { return a - b; }
int self = 2;
#define self (self + 1)

void main() {
  int x1 = in(), x2 = 1;
  SWAP(x1,
       x2);
  out(SQUARE(SQUARE(JOIN(x, 2) - 3))); out(JOIN(, 5) + JOIN(1, 0)); out(CALL(minus, 9, self)); out(BIG);
  out(sizeof QUOTE(N)); out(sizeof QUOTED(N + 1)); out(INT16_MAX); out(UINT32_C(1) << 31 >> 30);
#undef N
#ifndef N
  out(INT32_MIN >> 20);
#endif
}
