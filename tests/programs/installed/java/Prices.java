class Prices {
  static int total(int[] prices) {
    int sum = 0;
    for (int price : prices) {
      sum += price;
    }
    return sum;
  }

  public static void main(String[] words) {
    System.exit(total(new int[] {40, 50}) == 90 ? 0 : 1);
  }
}
