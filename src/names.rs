//! Enums whose variants have one spelling in JSON, on the command line and in messages.

/// Declares such an enum, with `ALL`, `name`, `Display` and `FromStr`. A wrong spelling is an
/// error of that `$kind`, which names `$key`.
macro_rules! named_enum {
    (
        $(#[$meta:meta])*
        pub enum $enum:ident for $kind:ident $key:literal {
            $($(#[$variant_meta:meta])* $variant:ident = $name:literal,)+
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $enum {
            $($(#[$variant_meta])* $variant,)+
        }

        impl $enum {
            /// Every variant.
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];

            /// The spelling in JSON and on the command line.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }

        impl std::fmt::Display for $enum {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $enum {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<Self> {
                let found = $crate::names::position(text, &[$($name),+]);
                found.map(|found| Self::ALL[found]).map_err(|reason| $crate::Error::$kind($key, reason))
            }
        }
    };
}

pub(crate) use named_enum;

pub(crate) fn position(text: &str, names: &[&str]) -> Result<usize, String> {
    let found = names.iter().position(|name| *name == text);
    found.ok_or_else(|| format!("\"{text}\" is not one of {}", names.join(", ")))
}
