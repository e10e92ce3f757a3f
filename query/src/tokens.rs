//! UUIDs, hashes and tokens: text that costs a model much and tells it little.

use std::ops::Range;

use backstory_store::Value;
use backstory_store::model::ShapeKind;

const UUID_BYTES: usize = 36;
const SHORTEST_HASH: usize = 16;
const SHORTEST_TOKEN: usize = 20;

fn is_uuid(bytes: &[u8]) -> bool {
    let fits = |(at, byte): (usize, &u8)| match at {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    bytes.len() >= UUID_BYTES && bytes[..UUID_BYTES].iter().enumerate().all(fits)
}

/// Words and names seldom switch between digits, small letters and capitals. Random text does all the time.
fn kind_of(word: &[u8]) -> Option<&'static str> {
    let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let switches = || word.windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
    if word.len() < SHORTEST_HASH {
        None
    } else if word.iter().all(u8::is_ascii_hexdigit) {
        (switches() >= 3).then_some("hash")
    } else {
        let is_mixed = word.iter().any(u8::is_ascii_digit) && switches() * 5 >= word.len() * 2;
        (word.len() >= SHORTEST_TOKEN && is_mixed).then_some("token")
    }
}

/// Where each one lies in `text`, and what it is.
pub(crate) fn find(text: &str) -> impl Iterator<Item = (Range<usize>, &'static str)> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        while at + SHORTEST_HASH <= bytes.len() {
            let (start, rest) = (at, &bytes[at..]);
            let word = rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
            let (length, kind) = match word {
                8 if is_uuid(rest) => (UUID_BYTES, Some("uuid")),
                _ => (word, kind_of(&rest[..word])),
            };
            at += length.max(1);
            if let Some(kind) = kind {
                return Some((start..at, kind));
            }
        }
        None
    })
}

/// Made from the text alone (by FNV-1a), so that it is the same in every reply and needs no legend.
fn alias(token: &str, kind: &str) -> String {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = token.bytes().fold(0xcbf2_9ce4_8422_2325, step);
    format!("‹{kind} {:06x}›", (hash ^ hash >> 24 ^ hash >> 48) & 0xff_ffff)
}

/// The value with an alias for each of them, if it holds any.
pub(crate) fn aliased(value: &Value) -> Option<Value> {
    let (own, mut text, mut copied) = (value.text(), String::new(), 0);
    if matches!(value.kind(), ShapeKind::Str | ShapeKind::Text) {
        for (span, kind) in find(own) {
            text += &own[copied..span.start];
            copied = span.end;
            text += &alias(&own[span], kind);
        }
    }
    let mut children = None;
    for (at, child) in value.children().iter().enumerate() {
        if let Some(child) = aliased(child) {
            children.get_or_insert_with(|| value.children().to_vec())[at] = child;
        }
    }
    (copied > 0 || children.is_some()).then(|| {
        let children = children.unwrap_or_else(|| value.children().to_vec());
        Value::new(None, value.shape().clone(), text + &own[copied..], children, value.cut_from())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn tells_random_text_from_words_and_numbers() {
        let kinds = |text| Vec::from_iter(super::find(text).map(|(_, kind)| kind));
        assert_eq!(
            kinds("é/550e8400-e29b-41d4-a716-446655440000/d41d8cd98f00b204e9800998"),
            ["uuid", "hash"]
        );
        assert_eq!(kinds("Bearer q7XbT2mKp9ZrW4vLc8NdY3hJ"), ["token"]);
        for plain in ["AbstractSingletonProxyFactoryBean2", "12345678901234567890123", "ffffffffffffffff0000"]
        {
            assert!(kinds(plain).is_empty(), "{plain}");
        }
    }
}
