// Two layers of an 8-bit network, for a batch of 8 inputs.
int8_t first[24][32], second[10][24], input[8][32], hidden[8][24];
int bias[24];

int8_t activate(int32_t sum) {
  int scaled = sum >> 8;
  return scaled < 0 ? 0 : scaled > 127 ? 127 : scaled;
}

void main() {
  for (int i = 0; i < 24; i++)
    for (int k = 0; k < 32; k++) first[i][k] = in();
  for (int i = 0; i < 24; i++) bias[i] = in();
  for (int i = 0; i < 10; i++)
    for (int k = 0; k < 24; k++) second[i][k] = in();
  for (int n = 0; n < 8; n++)
    for (int k = 0; k < 32; k++) input[n][k] = in();
  for (int n = 0; n < 8; n++)
    for (int i = 0; i < 24; i++) {
      int32_t sum = bias[i];
      for (int k = 0; k < 32; k++) sum += first[i][k] * input[n][k];
      hidden[n][i] = activate(sum);
    }
  for (int n = 0; n < 8; n++)
    for (int i = 0; i < 10; i++) {
      int32_t sum = 0;
      for (int k = 0; k < 24; k++) sum += second[i][k] * hidden[n][k];
      out(sum >> 4);
    }
}
