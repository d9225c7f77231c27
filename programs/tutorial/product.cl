// Reads an 8 x 8 matrix, and prints its square.
int a[8][8];

void main() {
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++) a[i][j] = in();
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++) {
      int sum = 0;
      for (int k = 0; k < 8; k++) sum += a[i][k] * a[k][j];
      out(sum);
    }
}
