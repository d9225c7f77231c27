// in: 1
// out: 30 15 15 8 6 17 104 105
// portable
int m[2][3] = {{1, 2, 3}, {4, 5, 6}};
const int pair[2] = {10, 20};

int sum(int n, const int a[n]) { return a[0] + a[1] + (n > 2 ? a[2] : 0); }
int sum_row(int rows[][3], int i) { return sum(3, rows[i]); }
int bump(int a[]) { static int calls; a[0] += ++calls; return a[0]; }
void say(const char s[]) { for (int i = 0; s[i]; i++) out(s[i]); }

void main() {
  int local[2] = {7, 8};
  out(sum(2, pair)); out(sum_row(m, in())); out(sum(2, local));
  out(bump(local)); out(bump(m[1])); out(sum(3, m[1]));
  say("hi");
}
