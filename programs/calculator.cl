// A reverse Polish calculator that reads characters; '=' prints the top of its stack.
int stack[8], depth;

void push(int x) { stack[depth++ & 7] = x; }
int pop() { return stack[--depth & 7]; }

void main() {
  int number = 0;
  bool pending = false;
  while (1) {
    int c = in();
    if (c >= '0' && c <= '9') {
      number = number * 10 + (c - '0');
      pending = true;
      continue;
    }
    if (pending) push(number);
    number = pending = 0;
    if (c == ' ') continue;
    int y = pop();
    if (c == '=') {
      out(y);
      continue;
    }
    int x = pop();
    switch (c) {
      case '-': y = -y;  // falls through
      case '+': x += y; break;
      case '*': x *= y; break;
      case '/': x = y ? x / y : 0; break;
      default: x = 0;
    }
    push(x);
  }
}
