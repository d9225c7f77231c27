// Smooths each row of a stream twice, and prints how far every sample was from the result.
#define WIDTH 48
int row[WIDTH], once[WIDTH];

void main() {
  while (1) {
    read: for (int x = 0; x < WIDTH; x++) row[x] = in();
    first: for (int x = 2; x < WIDTH; x++) once[x] = row[x - 2] + 2 * row[x - 1] + row[x];
    second: for (int x = 2; x < WIDTH; x++) {
      int twice = (once[x - 2] + 2 * once[x - 1] + once[x]) >> 4;
      out(row[x - 2] - twice);
    }
  }
}
