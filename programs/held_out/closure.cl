// The transitive closure of each graph of 12 vertices, a row of its matrix to a word.
void main() {
  while (1) {
    int row[12];
    for (int i = 0; i < 12; i++) row[i] = in() & in() & in() & 4095;
    for (int k = 0; k < 12; k++)
      for (int i = 0; i < 12; i++)
        if (row[i] >> k & 1) row[i] |= row[k];
    for (int i = 0; i < 12; i++) out(row[i]);
  }
}
