pub fn postage(grams: u32) -> u32 {
    let hundreds = grams / 100;
    hundreds * 3
}
