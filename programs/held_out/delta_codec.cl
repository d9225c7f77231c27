// Adaptive delta coding of 16-bit samples to four bits each.
void main() {
  int predicted = 0, step = 16;
  while (1) {
    int error = (int16_t)in() - predicted, code = 0;
    if (error < 0) code = 8, error = -error;
    int change = step >> 3;
    for (int bit = 4, size = step; bit; bit >>= 1, size >>= 1)
      if (error >= size) code |= bit, error -= size, change += size;
    predicted += code & 8 ? -change : change;
    predicted = predicted > 32767 ? 32767 : predicted < -32768 ? -32768 : predicted;
    step = code & 4 ? step + (step >> 1) : step - (step >> 3);
    step = step > 16384 ? 16384 : step < 8 ? 8 : step;
    out(code);
  }
}
