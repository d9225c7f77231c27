// Corrects one wrong bit in each 15-bit Hamming codeword.
void main() {
  while (1) {
    int word = in() & 0x7FFF, syndrome = 0;
    for (int position = 1; position <= 15; position++)
      if (word >> (position - 1) & 1) syndrome ^= position;
    out(syndrome ? word ^ 1 << (syndrome - 1) : word);
  }
}
