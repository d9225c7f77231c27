// The date and the day of the week (0 is Monday) of each count of days since 1 January 1970.
const uint8_t month_days[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

static bool is_leap(int year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

void main() {
  while (1) {
    unsigned days = in();
    int weekday = (days + 3) % 7, year = 1970, month = 0;
    for (unsigned length; days >= (length = 365 + is_leap(year)); year++) days -= length;
    for (;; month++) {
      unsigned length = month_days[month] + (month == 1 && is_leap(year));
      if (days < length) break;
      days -= length;
    }
    out(year);
    out(month + 1);
    out(days + 1);
    out(weekday);
  }
}
