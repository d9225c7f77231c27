// Sorts each list of a stream. A list is its length, at most 24, and then its items, from 0 to 15.
#define MOST 24
#define VALUES 16

void by_insertion(int n) {
  int items[MOST];
  for (int i = 0; i < n; i++) {
    int item = in() & (VALUES - 1), j = i;
    for (; j > 0 && items[j - 1] > item; j--) items[j] = items[j - 1];
    items[j] = item;
  }
  for (int i = 0; i < n; i++) out(items[i]);
}

int counts[VALUES];

void by_counting(int n) {
  for (int i = 0; i < n; i++) counts[in() & (VALUES - 1)]++;
  for (int value = 0; value < VALUES; value++) {
    for (int left = counts[value]; left > 0; left--) out(value);
    counts[value] = 0;
  }
}

void main() {
  while (1) {
    int n = in();
    assume(n >= 0 && n <= MOST);
    method: either (n) { by_insertion(n); } or { by_counting(n); }
  }
}
