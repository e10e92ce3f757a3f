/* Branches, loops, recursion and writes through pointers, on values that gdb's oracle can spell. */

struct account {
  long balance;
  int entries[3];
  _Bool frozen;
};

static int post(struct account *account, int slot, int amount) {
  if (account->frozen)
    return 0;
  account->entries[slot] += amount;
  account->balance += amount;
  if (account->balance < -50)
    account->frozen = 1;
  return 1;
}

static unsigned long gcd(unsigned long a, unsigned long b) {
  if (b == 0)
    return a;
  unsigned long rest = a % b;
  return gcd(b, rest);
}

static short classify(int n) {
  short weight = 7;
  switch (n % 6) {
  case 0:
    weight = -30;
    break;
  case 1:
    weight += 100;
  case 2:
    weight += 1;
    break;
  case 3:
    return 3;
  case 4:
    weight *= 2;
    break;
  }
  return weight;
}

int main(void) {
  struct account account = {0, {0, 0, 0}, 0};
  int accepted = 0;
  for (int turn = 0; turn < 5; turn++) {
    int amount = 20 - 35 * turn;
    accepted += post(&account, turn % 3, amount);
  }
  unsigned long divisor = gcd(1071, 462);
  int total = 0;
  int n = 0;
  do {
    total += classify(n);
    n++;
  } while (n < 6);
  return accepted + divisor + total == 0;
}
