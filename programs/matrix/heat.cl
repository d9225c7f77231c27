// Four steps of heat flow over a plate whose edge stays as it is.
#define N 20

int plate[N][N], next[N][N];

void main() {
  for (int y = 0; y < N; y++)
    for (int x = 0; x < N; x++) plate[y][x] = in();
  for (int step = 0; step < 4; step++) {
    for (int y = 1; y < N - 1; y++)
      for (int x = 1; x < N - 1; x++)
        next[y][x] = (plate[y - 1][x] + plate[y + 1][x] + plate[y][x - 1] + plate[y][x + 1]) >> 2;
    for (int y = 1; y < N - 1; y++)
      for (int x = 1; x < N - 1; x++) plate[y][x] = next[y][x];
  }
  for (int y = 0; y < N; y++)
    for (int x = 0; x < N; x++) out(plate[y][x]);
}
