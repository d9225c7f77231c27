// in: 5
// out: 16 -56 14 11 2 7
// portable
typedef int Pair[2];
typedef enum { RED, GREEN = 5, BLUE, } Colour;
enum state { IDLE = -1, BUSY };
extern int total;
static inline unsigned long twice(short int);
int total = 7;

int count(void) { static int calls = 10; return calls++; }
static inline unsigned long twice(short int x) { return 2 * x; }

void main() {
  Pair p = {in(), BLUE};
  Colour c = GREEN;
  enum state s = BUSY;
  signed char small = 200;
  out(p[0] + p[1] + c + s); out(small); out(twice(total));
  count();
  out(count());
  { int total = 1, Pair = 3; out((Pair) - total); }
  Pair q = {total};
  out(q[0] + q[1]);
}
