// in: 4 9
// out: 4 34 3 5 10 30 101 7 231 10 5 11
// portable
int flat[2][3] = {1, 2, 3, 4};
int rows[][2] = {{1}, 2, 3, {4, 5}};
int named[] = {[3] = 7, 8, [1] = 2};
int corner[2][2] = {[1][1] = 6, [0] = {5}};
char words[][4] = {"ab", "c" "de"};
const char text[] = "\t\x41\101\\\0z";

void main() {
  out(flat[1][0] + flat[1][1]); out(rows[1][1] * 10 + rows[2][0]); out(sizeof rows / sizeof rows[0]);
  out(sizeof named / sizeof named[0]); out(named[4] + named[1]); out(corner[0][0] * corner[1][1]);
  out(words[1][2] + words[0][2]); out(sizeof text); out(text[0] + text[1] + text[2] + text[3]); out('\n');
  for (int i = 0; i < 2; i++) {
    int local[4] = {1, in(), i};
    out(local[0] + local[1] + local[2] + local[3]);
    local[0] = local[3] = 50;
  }
}
