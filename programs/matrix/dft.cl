// A 16-point Fourier transform of each frame, with the sines read from the table of cosines.
const fix2_t cosine[16] = {
  1.0, 0.92388, 0.70711, 0.38268, 0.0, -0.38268, -0.70711, -0.92388,
  -1.0, -0.92388, -0.70711, -0.38268, 0.0, 0.38268, 0.70711, 0.92388,
};

void main() {
  while (1) {
    fix2_t x[16];
    for (int n = 0; n < 16; n++) x[n] = in();
    for (int k = 0; k < 16; k++) {
      fix2_t re = 0, im = 0;
      for (int n = 0; n < 16; n++) {
        re += x[n] * cosine[k * n % 16];
        im += x[n] * cosine[(k * n + 4) % 16];
      }
      out(re);
      out(im);
    }
  }
}
