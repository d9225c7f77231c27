// How often each digit has come so far.
int counts[10];

void main() {
  while (1) {
    int digit = in();
    out(++counts[digit]);
  }
}
