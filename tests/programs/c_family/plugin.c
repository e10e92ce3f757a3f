int uses;

int scale(int amount) {
    uses++;
    return amount * FACTOR;
}
