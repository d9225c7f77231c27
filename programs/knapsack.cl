// The most value that fits a knapsack: its capacity, at most 60, then pairs (weight, value).
// Prints the best so far after each item.
int best[61];

void main() {
  int capacity = in();
  while (1) {
    int weight = in(), value = in();
    for (int room = capacity; room >= weight; room--) {
      int with = best[room - weight] + value;
      if (with > best[room]) best[room] = with;
    }
    out(best[capacity]);
  }
}
