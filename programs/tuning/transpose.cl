// Transposes each 8x8 matrix of a stream.
#define N 8
int a[N][N], b[N][N];

void main() {
  while (1) {
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++) a[i][j] = in();
    rows: for (int i = 0; i < N; i++)
      columns: for (int j = 0; j < N; j++) b[j][i] = a[i][j];
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++) out(b[i][j]);
  }
}
