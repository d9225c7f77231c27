// Move-to-front coding of five-bit symbols.
void main() {
  uint8_t list[32];
  for (int i = 0; i < 32; i++) list[i] = i;
  while (1) {
    int symbol = in() & 31, rank = 0;
    while (list[rank] != symbol) rank++;
    out(rank);
    for (; rank > 0; rank--) list[rank] = list[rank - 1];
    list[0] = symbol;
  }
}
