// Evaluates a cubic at each input, by Horner's rule.
const int coefficients[4] = {3, -5, 7, 11};

void main() {
  while (1) {
    int x = in(), y = 0;
    for (int k = 0; k < 4; k++) y = y * x + coefficients[k];
    out(y);
  }
}
