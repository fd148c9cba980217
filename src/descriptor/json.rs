//! The descriptor's JSON form. Values are read by hand so that every error names its key.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::values::Json;
use crate::{Error, ErrorKind, Footprint, Nan, PerAxis, Pool, Quantization, Result, Window};

const KEYS: [&str; 19] = [
    "reduce",
    "window",
    "stride",
    "dilation",
    "padding",
    "rounding",
    "divisor",
    "layout",
    "axes",
    "indices",
    "nan",
    "clamp",
    "outputQuantization",
    "outputType",
    "border",
    "nodata",
    "footprint",
    "ddof",
    "minCount",
];

/// Gives a type that is [`FromObject`] its `from_json`, and its `TryFrom` of JSON that has been parsed already.
macro_rules! json_readers {
    ($type:ty, $example:literal) => {
        impl $type {
            #[doc = concat!("Reads the JSON form, such as `", $example, "`. Unknown keys are errors.")]
            pub fn from_json(json: &str) -> $crate::Result<Self> {
                $crate::descriptor::json::FromObject::from_object(&$crate::descriptor::json::Object::parse(
                    json,
                )?)
            }
        }

        impl TryFrom<serde_json::Value> for $type {
            type Error = $crate::Error;

            fn try_from(json: serde_json::Value) -> $crate::Result<Self> {
                $crate::descriptor::json::FromObject::from_object(&$crate::descriptor::json::Object::of(
                    json,
                )?)
            }
        }
    };
}

pub(crate) use json_readers;

/// What is read from a JSON object, key by key.
pub trait FromObject: Sized {
    /// Unknown keys are errors.
    fn from_object(object: &Object) -> Result<Self>;
}

json_readers!(Pool, r#"{"reduce": "max", "window": 2}"#);

impl FromObject for Pool {
    fn from_object(object: &Object) -> Result<Self> {
        object.check_keys(&KEYS)?;
        let op = Self::new(object.required("reduce")?, Window::Global).with_options(object)?;
        let window = match &op.footprint {
            // Taps that are written out have the window's shape.
            Some(Footprint::Taps { shape, .. }) => object.optional("window")?.unwrap_or(shape.clone().into()),
            _ => object.required("window")?,
        };
        Ok(Self { window, ..op })
    }
}

impl Pool {
    /// Writes the JSON form, with only the keys that were set.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_else(|_| unreachable!("every key is a string"))
    }

    /// Reads every key but the reduction and the window.
    pub(super) fn with_options(self, object: &Object) -> Result<Self> {
        Ok(Self {
            stride: object.optional("stride")?,
            dilation: object.optional("dilation")?,
            padding: object.optional("padding")?,
            rounding: object.optional("rounding")?,
            divisor: object.optional("divisor")?,
            layout: object.optional("layout")?,
            axes: object.axes()?,
            indices: object.optional("indices")?,
            nan: object.optional("nan")?.unwrap_or_default(),
            clamp: object.optional("clamp")?,
            output_quantization: object.optional("outputQuantization")?,
            output_type: object.optional("outputType")?,
            border: object.optional("border")?,
            nodata: object.optional("nodata")?,
            footprint: object.optional("footprint")?,
            ddof: object.optional("ddof")?,
            min_count: object.optional("minCount")?,
            ..self
        })
    }

    pub(crate) fn keys_set(&self) -> impl Iterator<Item = &'static str> {
        self.entries().map(|(key, _)| key)
    }

    fn entries(&self) -> impl Iterator<Item = (&'static str, Value)> + use<> {
        let values: [Value; KEYS.len()] = [
            self.reduce.write(),
            self.window.write(),
            self.stride.write(),
            self.dilation.write(),
            self.padding.write(),
            self.rounding.write(),
            self.divisor.write(),
            self.layout.write(),
            self.axes.write(),
            self.indices.write(),
            Some(self.nan).filter(|&nan| nan != Nan::default()).write(),
            self.clamp.write(),
            self.output_quantization.write(),
            self.output_type.write(),
            self.border.write(),
            self.nodata.write(),
            self.footprint.write(),
            self.ddof.write(),
            self.min_count.write(),
        ];
        KEYS.into_iter().zip(values).filter(|(_, value)| !value.is_null())
    }
}

impl Serialize for Pool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.entries().collect::<Vec<_>>())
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

impl TryFrom<Value> for Quantization {
    type Error = Error;

    fn try_from(json: Value) -> Result<Self> {
        read_key("quantization", &json)
    }
}

impl<'de> Deserialize<'de> for Quantization {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::try_from(Value::deserialize(deserializer)?).map_err(de::Error::custom)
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
                return Err(Error::descriptor(key, reason).with_kind(ErrorKind::UnknownKey));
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

    /// One axis may be given as a plain number.
    pub(crate) fn axes(&self) -> Result<Option<Vec<isize>>> {
        Ok(self.optional::<PerAxis<isize>>("axes")?.map(|axes| axes.values().to_vec()))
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

pub(super) fn read_key<T: Json>(key: &str, value: &Value) -> Result<T> {
    T::read(value)
        .ok_or_else(|| Error::descriptor(key, format!("{:.200} is not {}", value.to_string(), T::expected())))
}
