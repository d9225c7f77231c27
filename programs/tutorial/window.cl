// The sum of the last four inputs.
int window[4];

void main() {
  for (int n = 0;; n++) {
    window[n & 3] = in();
    out(window[0] + window[1] + window[2] + window[3]);
  }
}
