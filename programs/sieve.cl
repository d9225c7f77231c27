// The primes below a limit of at most 1,000, by the sieve of Eratosthenes.
bool composite[1000];

void main() {
  int limit = in();
  assume(limit >= 0 && limit <= 1000);
  for (int n = 2; n < limit; n++) {
    if (composite[n]) continue;
    out(n);
    for (int multiple = n + n; multiple < limit; multiple += n) composite[multiple] = 1;
  }
}
