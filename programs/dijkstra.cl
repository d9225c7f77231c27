// Shortest distances from vertex 0 of a weighted graph: an edge count, then triples (from, to, weight).
#include <stdbool.h>

enum { VERTICES = 12, FAR = 100000 };

int weight[VERTICES][VERTICES];

void main() {
  int edges = in();
  while (edges-- > 0) {
    int from = in(), to = in();
    weight[from][to] = in();
  }
  int distance[VERTICES];
  bool done[VERTICES];
  for (int v = 1; v < VERTICES; v++) distance[v] = FAR;
  while (1) {
    int nearest = -1, least = FAR;
    for (int v = 0; v < VERTICES; v++)
      if (!done[v] && distance[v] < least) least = distance[nearest = v];
    if (nearest < 0) break;
    done[nearest] = true;
    for (int v = 0; v < VERTICES; v++) {
      int w = weight[nearest][v];
      if (w && least + w < distance[v]) distance[v] = least + w;
    }
  }
  for (int v = 0; v < VERTICES; v++) out(distance[v] == FAR ? -1 : distance[v]);
}
