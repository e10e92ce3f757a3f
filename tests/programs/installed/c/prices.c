#include <pthread.h>

static int total(const int *prices, int count) {
  int sum = 0;
  for (int i = 0; i < count; i++) {
    sum += prices[i];
  }
  return sum;
}

static void *work(void *result) {
  int prices[] = {40, 50};
  *(int *)result = total(prices, 2);
  return 0;
}

int main(void) {
  int result = 0;
  pthread_t worker;
  pthread_create(&worker, 0, work, &result);
  pthread_join(worker, 0);
  return result != 90;
}
