//! A stack as tifffile describes it: in JSON that has an array's shape, and perhaps names its axes.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::stack::{CHANNELS, Described, Dialect, FRAMES, LETTERS, SLICES, Stack, order_of};

#[derive(Clone)]
pub struct Shaped {
    /// The axes before a page's, outermost first. Each has its letter, and its place in the stack unless its size is 1.
    axes: Vec<(char, Option<usize>)>,
    has_letters: bool,
    /// The keys whose values are words. A number may be a length, which is no longer true.
    words: BTreeMap<String, Box<RawValue>>,
    numbers: Vec<String>,
}

impl Shaped {
    /// A page has this many samples.
    pub fn read(description: &str, page: u64) -> Option<Stack> {
        let mut keys: BTreeMap<String, Box<RawValue>> = serde_json::from_str(description).ok()?;
        let shape: Vec<u64> = serde_json::from_str(keys.remove("shape")?.get()).ok()?;
        let letters: Option<String> =
            keys.remove("axes").and_then(|axes| serde_json::from_str(axes.get()).ok());
        keys.remove("truncated");
        let names: Vec<_> = letters.iter().flat_map(|letters| letters.chars()).collect();
        let (mut sizes, mut axes, mut inner) = ([1; 3], Vec::new(), 1_u64);
        for (axis, &size) in shape.iter().enumerate().rev() {
            if inner >= page && axis + 2 < shape.len() {
                // An axis with no name that we know is the slices, or else the frames, or else the channels.
                let named = LETTERS.iter().position(|name| names.get(axis) == Some(name));
                let is_free = |&place: &usize| {
                    sizes[place] == 1 && !names[..axis.min(names.len())].contains(&LETTERS[place])
                };
                let place = if size > 1 {
                    Some(named.into_iter().chain([SLICES, FRAMES, CHANNELS]).find(is_free)?)
                } else {
                    None
                };
                place.into_iter().for_each(|place| sizes[place] = size as usize);
                axes.insert(0, (names.get(axis).copied().unwrap_or('Q'), place));
            }
            inner = inner.checked_mul(size)?;
        }
        let (words, numbers): (BTreeMap<_, _>, BTreeMap<_, _>) = keys
            .into_iter()
            .partition(|(_, value)| serde_json::from_str(value.get()).is_ok_and(|it| is_words(&it)));
        let order = order_of(axes.iter().rev().filter_map(|(_, place)| *place));
        let shaped =
            Self { axes, has_letters: letters.is_some(), words, numbers: numbers.into_keys().collect() };
        let stack = Stack::new(sizes, order, Dialect::Shaped(shaped));
        (page.checked_mul(stack.planes() as u64) == Some(inner)).then_some(stack)
    }

    pub fn describe(
        &self,
        stack: &Stack,
        [height, width, bands]: [usize; 3],
        text: Option<&str>,
    ) -> Described {
        let lost =
            self.numbers.iter().map(|key| format!("its {key:?}, which may no longer be true")).collect();
        let gained =
            stack.order.into_iter().rev().filter(|&place| {
                stack.sizes[place] > 1 && self.axes.iter().all(|axis| axis.1 != Some(place))
            });
        let stacked = gained.map(|place| (LETTERS[place], Some(place))).chain(self.axes.iter().copied());
        let stacked = stacked.map(|(letter, place)| (letter, place.map_or(1, |place| stack.sizes[place])));
        let page = [('Y', height), ('X', width)].into_iter().chain((bands > 1).then_some(('S', bands)));
        let (letters, shape): (String, Vec<_>) = stacked.chain(page).unzip();
        if !self.has_letters
            && self.words.is_empty()
            && self.axes.len() < 2
            && stack.planes() == stack.sizes[SLICES]
        {
            return Described { text: text.map(String::from), tags: None, lost };
        }
        // tifffile knows its own descriptions by their first key.
        let json = |value: &str| to_raw_value(value).expect("text is JSON");
        let mut keys = self.words.clone();
        keys.extend(self.has_letters.then(|| ("axes".into(), json(&letters))));
        keys.extend(text.map(|text| ("description".into(), json(text))));
        let rest: String = keys.iter().map(|(key, value)| format!(", {}: {value}", json(key))).collect();
        Described { text: Some(format!(r#"{{"shape": {shape:?}{rest}}}"#)), tags: None, lost }
    }
}

fn is_words(value: &Value) -> bool {
    match value {
        Value::Number(_) => false,
        Value::Array(values) => values.iter().all(is_words),
        Value::Object(values) => values.values().all(is_words),
        _ => true,
    }
}
