// Conway's Life on a 16 x 16 torus, a row to a word: a number of generations, then the rows.
#define SIZE 16
#define WRAP(i) ((i) & (SIZE - 1))

typedef uint16_t Row;
Row board[SIZE], next[SIZE];

Row west(Row r) { return r << 1 | r >> 15; }
Row east(Row r) { return r >> 1 | r << 15; }

void step() {
  for (int y = 0; y < SIZE; y++) {
    Row ones = 0, twos = 0, more = 0;
    for (int dy = -1; dy <= 1; dy++) {
      Row row = board[WRAP(y + dy)];
      Row neighbours[3] = {west(row), east(row), dy ? row : 0};
      for (int i = 0; i < 3; i++) {
        Row carry = ones & neighbours[i];
        ones ^= neighbours[i];
        more |= twos & carry;
        twos ^= carry;
      }
    }
    next[y] = twos & ~more & (ones | board[y]);
  }
  for (int y = 0; y < SIZE; y++) board[y] = next[y];
}

void main() {
  int generations = in();
  for (int y = 0; y < SIZE; y++) board[y] = in();
  while (generations--) step();
  for (int y = 0; y < SIZE; y++) out(board[y]);
}
