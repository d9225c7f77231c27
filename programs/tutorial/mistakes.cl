int counts[10];

void main() {
  while (1) {
    int digit = in();
    float share = 0.1;
    out(++count[digit]);
  }
}
