//! Reads the parts of a Frame's JSON.

use serde_json::Value;

/// The items of a list; none if it is absent.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A value's text, or `<missing: REASON>`.
#[track_caller]
pub fn text(value: &Value) -> String {
    match (value["text"].as_str(), value["missing"].as_str()) {
        (Some(text), _) => text.to_owned(),
        (_, Some(reason)) => format!("<missing: {reason}>"),
        _ => panic!("not a value: {value}"),
    }
}

#[track_caller]
pub fn argument(frame: &Value, name: &str) -> String {
    let found = items(&frame["args"]).iter().find(|argument| argument["name"] == name);
    text(&found.unwrap_or_else(|| panic!("no argument {name} in {}", frame["args"]))["value"])
}

/// The values that the changes with this path give, in order.
pub fn changes(frame: &Value, path: &str) -> Vec<String> {
    let all = items(&frame["steps"]).iter().flat_map(|step| items(&step["changes"]));
    all.filter(|change| change["path"] == path).map(|change| text(&change["value"])).collect()
}

pub fn lines(frame: &Value) -> Vec<u64> {
    items(&frame["steps"]).iter().filter_map(|step| step["line"].as_u64()).collect()
}

#[track_caller]
pub fn returned(frame: &Value) -> String {
    assert_eq!(frame["outcome"]["kind"], "return", "{}", frame["outcome"]);
    text(&frame["outcome"]["value"])
}
