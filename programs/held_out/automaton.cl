// Counts the occurrences of 0 1 0 2 in a stream of two-bit symbols, with a table of transitions.
const uint8_t next[5][4] = {{1, 0, 0, 0}, {1, 2, 0, 0}, {3, 0, 0, 0}, {1, 2, 4, 0}, {1, 0, 0, 0}};

void main() {
  int state = 0, count = 0;
  while (1) {
    state = next[state][in() & 3];
    count += state == 4;
    out(count * 8 + state);
  }
}
