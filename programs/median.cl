// A running median of five 16-bit samples, by a sorting network.
#define ORDER(a, b) if (v[a] > v[b]) { int16_t t = v[a]; v[a] = v[b]; v[b] = t; }

int16_t median(const int16_t window[5]) {
  int16_t v[5];
  for (int i = 0; i < 5; i++) v[i] = window[i];
  ORDER(0, 1) ORDER(3, 4) ORDER(0, 3) ORDER(1, 4) ORDER(1, 2) ORDER(2, 3) ORDER(1, 2)
  return v[2];
}

void main() {
  static int16_t window[5];
  while (1) {
    for (int i = 4; i > 0; i--) window[i] = window[i - 1];
    window[0] = in();
    out(median(window));
  }
}
