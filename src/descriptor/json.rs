//! The descriptor's JSON form. Values are read by hand so that every error names its key.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::values::Json;
use crate::{Error, Layout, Nan, Pool, Quantization, Result, Window};

const KEYS: &[&str] = &[
    "reduce",
    "window",
    "stride",
    "dilation",
    "padding",
    "rounding",
    "divisor",
    "layout",
    "indices",
    "nan",
    "clamp",
    "outputQuantization",
    "outputType",
    "border",
    "nodata",
];

impl Pool {
    /// Reads the JSON form, such as `{"reduce": "max", "window": 2}`. Unknown keys are errors.
    pub fn from_json(json: &str) -> Result<Self> {
        Self::from_object(&Object::parse(json)?)
    }

    /// Writes the JSON form, with only the keys that were set.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_else(|_| unreachable!("every key is a string"))
    }
}

/// What is read from a JSON object, key by key.
pub trait FromObject: Sized {
    /// Unknown keys are errors.
    fn from_object(object: &Object) -> Result<Self>;
}

impl FromObject for Pool {
    fn from_object(object: &Object) -> Result<Self> {
        object.check_keys(KEYS)?;
        // In a struct expression, each `?` would have its own code to drop the fields before it.
        let mut pool = Self::new(object.required("reduce")?, object.required::<Window>("window")?);
        pool.stride = object.optional("stride")?;
        pool.dilation = object.optional("dilation")?;
        pool.padding = object.optional("padding")?;
        pool.rounding = object.optional("rounding")?;
        pool.divisor = object.optional("divisor")?;
        pool.layout = object.optional("layout")?.unwrap_or_default();
        pool.indices = object.optional("indices")?;
        pool.nan = object.optional("nan")?.unwrap_or_default();
        pool.clamp = object.optional("clamp")?;
        pool.output_quantization = object.optional("outputQuantization")?;
        pool.output_type = object.optional("outputType")?;
        pool.border = object.optional("border")?;
        pool.nodata = object.optional("nodata")?;
        Ok(pool)
    }
}

impl Serialize for Pool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let values = [
            self.reduce.write(),
            self.window.write(),
            self.stride.write(),
            self.dilation.write(),
            self.padding.write(),
            self.rounding.write(),
            self.divisor.write(),
            Some(self.layout).filter(|&layout| layout != Layout::default()).write(),
            self.indices.write(),
            Some(self.nan).filter(|&nan| nan != Nan::default()).write(),
            self.clamp.write(),
            self.output_quantization.write(),
            self.output_type.write(),
            self.border.write(),
            self.nodata.write(),
        ];
        let entries = KEYS.iter().zip(&values).filter(|(_, value)| !value.is_null());
        let mut map = serializer.serialize_map(Some(entries.clone().count()))?;
        for (key, value) in entries {
            map.serialize_entry(key, value)?;
        }
        map.end()
    }
}

impl<'de> Deserialize<'de> for Pool {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_object(&Object::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl Serialize for Quantization {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.write().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Quantization {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read_key("quantization", &Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

/// A JSON object that remembers repeated keys, which a map would silently drop.
pub struct Object(Vec<(String, Value)>);

impl Object {
    pub fn parse(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|error| Error::descriptor("JSON", error.to_string()))
    }

    pub fn of(value: Value) -> Result<Self> {
        match value {
            Value::Object(entries) => Ok(Self(entries.into_iter().collect())),
            other => Err(Error::descriptor("JSON", format!("{other} is not an object"))),
        }
    }

    pub fn check_keys(&self, known: &[&str]) -> Result<()> {
        for (position, (key, _)) in self.0.iter().enumerate() {
            if !known.contains(&key.as_str()) {
                let reason = format!("there is no such key; the keys are {}", known.join(", "));
                return Err(Error::descriptor(key, reason));
            }
            if self.0[..position].iter().any(|(earlier, _)| earlier == key) {
                return Err(Error::descriptor(key, "the key is given twice"));
            }
        }
        Ok(())
    }

    /// A `null` stands for the default, as a missing key does.
    pub(crate) fn optional<T: Json>(&self, key: &str) -> Result<Option<T>> {
        let entry = self.0.iter().find(|(name, value)| name == key && !value.is_null());
        entry.map(|(_, value)| read_key(key, value)).transpose()
    }

    pub(crate) fn required<T: Json>(&self, key: &str) -> Result<T> {
        let missing = || Error::descriptor(key, format!("it is missing; give {}", T::expected()));
        self.optional(key)?.ok_or_else(missing)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries;

        impl<'de> Visitor<'de> for Entries {
            type Value = Object;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Object, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Object)
            }
        }

        deserializer.deserialize_map(Entries)
    }
}

pub(crate) fn read_key<T: Json>(key: &str, value: &Value) -> Result<T> {
    T::read(value).ok_or_else(|| Error::descriptor(key, format!("{value} is not {}", T::expected())))
}
