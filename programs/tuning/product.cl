// Adds the product of a 6x4 and a 4x6 matrix to a running total, with the sum in the outermost loop.
#define M 6
#define N 6
#define K 4
int8_t a[K][M], b[K][N];
int c[M][N];

void main() {
  while (1) {
    for (int k = 0; k < K; k++)
      for (int i = 0; i < M; i++) a[k][i] = in();
    for (int k = 0; k < K; k++)
      for (int j = 0; j < N; j++) b[k][j] = in();
    terms: for (int k = 0; k < K; k++)
      rows: for (int i = 0; i < M; i++)
        columns: for (int j = 0; j < N; j++) c[i][j] += a[k][i] * b[k][j];
    for (int i = 0; i < M; i++)
      for (int j = 0; j < N; j++) out(c[i][j]);
  }
}
