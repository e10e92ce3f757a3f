pub struct Grams(pub u32);

pub struct Seal {
    code: u8,
}

impl Seal {
    pub fn new(code: u8) -> Self {
        Self { code }
    }

    pub fn code(&self) -> u8 {
        self.code
    }
}
